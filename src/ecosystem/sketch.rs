//! A rough reading of source code in any language, with no parser. It may be wrong, so it gives doubts and never a verdict.

use std::borrow::Cow;

use crate::model::text::regex;

/// `source` without what looks like a comment, Perl's POD, or a preprocessor's line other than `#define`.
fn without_comments(source: &str) -> Cow<'_, str> {
    // Strings come first and are put back, since they may hold the marks of a comment.
    regex!(r#"(?ms)("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#[ \t]*define\b)|/\*.*?\*/|^=[a-z].*?(?:^=cut|\z)|(?:^|[ \t])(?://|#|--[ \t])[^\n]*"#)
        .replace_all(source, "$1")
}

/// Whether the two versions seem to differ only in comments, blank lines and what a preprocessor includes.
pub fn is_the_same_code(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(without_comments);
    let is_code = |line: &&str| !line.is_empty();
    old.lines().map(str::trim_end).filter(is_code).eq(new.lines().map(str::trim_end).filter(is_code))
}

/// The branches, operators, numbers and truth values in `source`, sorted.
pub fn logic(source: &str) -> Vec<String> {
    // Without spaces around it, a sign is as likely to be part of a type, a path or a name.
    let logic = regex!(
        r"(?-u)\b(?:if|else|elif|elsif|unless|while|for|case|return|throw|raise|catch|except|rescue|break|continue|and|or|not|[Tt]rue|[Ff]alse|[0-9]+)\b|&&|\|\||[=!]==?| [-+*/%<>]=? "
    );
    let mut found: Vec<_> =
        logic.find_iter(&without_comments(source)).map(|it| it.as_str().to_owned()).collect();
    found.sort_unstable();
    found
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
            ("#define LIMIT 1\n", "#define LIMIT 2\n", false),
            ("f(\"a // b\", '/*', 1) /* c */", "f(\"a // b\", '/*', 2) /* c */", false),
            ("echo $#a\n", "echo $#b\n", false),
            ("if a:\n  b\nc\n", "if a:\n  b\n  c\n", false),
            ("f a -- sumz\n", "f a -- sums\n", true),
            ("a = b % c + d\n", "a = b % c - d\n", false),
        ] {
            assert_eq!(is_the_same_code(old, new), is_same, "{new}");
        }
    }

    #[test]
    fn logic_leaves_out_names_types_and_comments() {
        assert_eq!(
            logic("if (a < 2 && b) return c - d; // or not"),
            [" - ", " < ", "&&", "2", "if", "return"]
        );
        assert!(logic("List<T> format_v2 = cast<int>(*p->next);").is_empty());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_comment_after_a_line_changes_nothing(lines in prop::collection::vec("[a-z][a-z0-9 +<(),;]{0,12}", 0..6), words in "[a-z0-9 +]{0,12}") {
            let ended_by = |end: &str| lines.iter().map(|line| line.clone() + end).collect::<String>();
            let (plain, commented) = (ended_by(";\n"), ended_by(&format!(";  // {words}\n")));
            prop_assert!(is_the_same_code(&plain, &commented));
            prop_assert_eq!(logic(&plain), logic(&commented));
        }
    }
}
