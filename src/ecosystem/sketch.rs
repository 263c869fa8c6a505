//! A rough reading of source code in any language, with no parser. It may be wrong, so it gives doubts and never a verdict.

use std::borrow::Cow;
use std::collections::HashSet;

use regex::Captures;

use crate::model::lines::changed_ranges;
use crate::model::text::regex;

const STRING: &str = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
const KEYWORDS: &str = "if|else|elif|elsif|unless|while|for|case|return|throw|raise|catch|except|rescue|break|continue|\
                        and|or|not|[Tt]rue|[Ff]alse";

/// `source` without what looks like a comment, Perl's POD, or a preprocessor's line other than `#define`.
fn without_comments(source: &str) -> Cow<'_, str> {
    const BLOCK: &str = r"(?:^|[ \t(,;])/\*.*?(?:\*/|\z)";
    const POD: &str = r"^=[a-z].*?(?:^=cut|\z)";
    const LINE: &str = r"(?:^|[ \t])(?://|#|--[ \t])[^\n]*";
    // Strings come first and are put back, since they may hold the marks of a comment.
    regex!(&format!(r"(?ms)({STRING}|[ \t]?#[ \t]*define)|{BLOCK}|{POD}|{LINE}")).replace_all(source, "$1")
}

/// What one stretch of changed lines does to the branches, operators, numbers and truth values in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    KeepsLogic,
    ChangesLogic,
    /// On a single line, one went and another came.
    SwapsLogic,
}

/// The branches, operators, numbers and truth values in `lines`, sorted.
fn logic<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    const ARROW_OR_TYPE: &str = r"[-=]>|<[[:word:]:, ]*>";
    // Without spaces around it, a star is as likely to be a pointer's.
    const OPERATOR: &str = r"&&|\|\||[=!]==?|[-+/%<>!]=?| \*=? ";
    let string_or_logic =
        regex!(&format!(r"{STRING}|{ARROW_OR_TYPE}|((?-u:\b)(?:{KEYWORDS}|[0-9]+)(?-u:\b)|{OPERATOR})"));
    let found = lines.iter().flat_map(|line| string_or_logic.captures_iter(line));
    let mut logic: Vec<_> = found.filter_map(|it| Some(it.get(1)?.as_str())).collect();
    logic.sort_unstable();
    logic
}

/// Whether `whole` has each item of `part`, as often. Both are sorted.
fn is_part_of(part: &[&str], whole: &[&str]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|item| rest.any(|other| other == item))
}

fn is_for_people(string: &str) -> bool {
    regex!(r"[a-z]{2} [A-Za-z][a-z]|[^[:ascii:]]").is_match(string)
}

/// `source` without the rows of tables of text, and with only the placeholders, signs and numbers of other messages.
fn without_wording(source: &str) -> String {
    let row = regex!(&format!(r"(?m)^[ \t]*(?:[[:word:]]+|{STRING}):[ \t]*(?:{STRING}),?\r?\n"));
    let code_in = |message: &str| -> String {
        regex!(r"\{[^}]*\}|[$%][[:word:]]*|[<>=+*0-9]").find_iter(message).map(|it| it.as_str()).collect()
    };
    let replaced =
        |found: &Captures| if is_for_people(&found[0]) { code_in(&found[0]) } else { found[0].to_owned() };
    regex!(STRING).replace_all(&row.replace_all(source, ""), replaced).into_owned()
}

/// Whether nothing differs but the project's version and text that people read.
pub fn is_reworded(old: &str, new: &str) -> bool {
    let version = regex!(r#"(?i-u)(\A|version[\w"']* *[:=] *["'])v?[0-9]+\.[0-9]+\.[0-9]+"#);
    let [old, new] = [old, new].map(|text| version.replace_all(text, "$1"));
    if old == new {
        return true;
    }
    let [old, new] = [&old, &new].map(|text| without_comments(text));
    let [old_messages, new_messages]: [HashSet<_>; 2] = [&old, &new].map(|text| {
        regex!(STRING).find_iter(text).map(|it| it.as_str()).filter(|it| is_for_people(it)).collect()
    });
    old_messages != new_messages && without_wording(&old) == without_wording(&new)
}

fn edit(removed: &[&str], added: &[&str]) -> Edit {
    let (before, after) = (logic(removed), logic(added));
    match (is_part_of(&before, &after), is_part_of(&after, &before)) {
        (true, true) => Edit::KeepsLogic,
        (false, false) if removed.len() == 1 && added.len() == 1 => Edit::SwapsLogic,
        _ => Edit::ChangesLogic,
    }
}

/// Empty if the two versions seem to differ only in comments, indentation and what a preprocessor includes.
pub fn edits(old: &str, new: &str) -> Vec<Edit> {
    let texts = [old, new].map(without_comments);
    let [old, new] = texts
        .each_ref()
        .map(|text| text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>());
    changed_ranges(&old, &new).into_iter().map(|(removed, added)| edit(&old[removed], &new[added])).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn comments_are_told_from_code_in_languages_with_no_parser() {
        for (old, new, is_same) in [
            ("class A {\n  /* a\n  b */\n};\n", "class A {\n\n};  // A\n", true),
            ("f();\n\n=head1 Sumz\n\nText\n\n=cut\n\ng();\n", "f();\n\n=head1 Sums\n\n=cut\ng();\n", true),
            ("=pod\n\n=cut\nf(1);\n", "=pod\n\n=cut\nf(2);\n", false),
            ("#ifdef _WIN32\nf();\n#endif\n", "#include <a>\r\n#ifdef _MSC_VER\r\nf();\r\n#endif\r\n", true),
            ("  #  define LIMIT 1\n", "  #  define LIMIT 2\n", false),
            ("#define LIMIT 1\n", "#define LIMIT 2\n", false),
            ("f(\"a // b\", '/*', 1) /* c */", "f(\"a // b\", '/*', 2) /* c */", false),
            ("glob qq{$d/*};\nf(1);\ns/^\\s*//;\n", "glob qq{$d/*};\nf(2);\ns/^\\s*//;\n", false),
            ("echo $#a\n", "echo $#b\n", false),
            ("{\n\tf();\n}\n", "{\n    f();\n}\n", true),
            ("f a -- sumz\n", "f a -- sums\n", true),
            ("a = b % c + d\n", "a = b % c - d\n", false),
        ] {
            assert_eq!(edits(old, new).is_empty(), is_same, "{new}");
        }
    }

    #[test]
    fn an_edit_is_judged_by_its_logic_and_not_by_names_types_or_text() {
        for (old, new, expected) in [
            ("if (a < 2) return b;", "if (a <= 2) return b;", Edit::SwapsLogic),
            ("a[i-n]", "a[i+n]", Edit::SwapsLogic),
            ("f(a<b)", "f(a>b)", Edit::SwapsLogic),
            ("f(a)", "f(!a)", Edit::ChangesLogic),
            ("f(a)", "if a and b: f(a)", Edit::ChangesLogic),
            ("f(a + b + c)", "f(a + b)", Edit::ChangesLogic),
            (
                "List<T> v1 = (int) *p->next;",
                "List<U> v2 = cast<int>(*p->next);  // or not",
                Edit::KeepsLogic,
            ),
            ("if !(a == b &&\nc)", "if a != b ||\n!c", Edit::ChangesLogic),
            ("mode = 'cors'", "mode = 'include'", Edit::KeepsLogic),
        ] {
            assert_eq!(edits(old, new), [expected], "{new}");
        }
    }

    #[test]
    fn text_for_people_is_told_from_text_for_programs() {
        for (old, new, expected) in [
            ("version = '1.2.3'", "version = '1.2.4'", true),
            ("3.1.0\n", "3.2.0\n", true),
            ("raise E('is nto used', a)", "raise E('is not used', a)", true),
            ("{\n  \"count\": \"Zähler\"\n}", "{\n  \"count\": \"Anzahl\"\n}", true),
            ("words = {\r\n}", "words = {\r\n  card: 'carte de crédit',\r\n}", true),
            ("f('Invalid Nmae')  # Teh name.", "f('Invalid Name')  # The name.", true),
            ("// 'some words'\nmode: 'a',\n", "// 'other words'\nmode: 'b',\n", false),
            ("version >= '1.2.3'", "version >= '1.3.0'", false),
            ("run('DELETE FROM users')", "run('DELETE FROM users WHERE old')", false),
            ("run('select a where b > 1')", "run('select a where b >= 1')", false),
            ("f'the sum is {a - b}'", "f'the sum is {a + b}'", false),
            ("open(a, 'w')\nf('is nto used')", "open(a, 'a')\nf('is not used')", false),
            ("  return a\nf('is nto used')", "return a\nf('is not used')", false),
            ("mode = 'cors'", "mode = 'include'", false),
            ("raise E('is nto used', a)", "raise E('is not used', b)", false),
            ("open(a, 'r', 'the name')", "open(a, 'rb', 'the name')", false),
            ("f('a')  # 'is nto'", "f('b')  # 'is not'", false),
        ] {
            assert_eq!(is_reworded(old, new), expected, "{new}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_comment_after_a_line_changes_nothing(lines in prop::collection::vec("[a-z][a-z0-9 +<(),;]{0,12}", 0..6), words in "[a-z0-9 +]{0,12}") {
            let ended_by = |end: &str| lines.iter().map(|line| line.clone() + end).collect::<String>();
            let (plain, commented) = (ended_by(";\n"), ended_by(&format!(";  // {words}\n")));
            prop_assert!(edits(&plain, &commented).is_empty());
        }
    }
}
