//! The paths about which an error says that the system denied access.

use crate::model::text::regex;

const LIMIT: usize = 50;

/// For each such error, every path that its line could mean. Rust's errors name none.
pub fn find(text: &str) -> Vec<Vec<&str>> {
    if !["ermission", "EACCES", "AccessDenied", "not permitted"].iter().any(|sign| text.contains(sign)) {
        return Vec::new();
    }
    let denial = regex!(
        r"(?:[:(\]] ?|, )(?:[Pp]ermission denied|[Oo]peration not permitted)|EACCES|AccessDeniedException|\(os error 13\)|kind: PermissionDenied"
    );
    let names_no_path =
        |line: &str| line.contains("(os error 13)") || line.contains("kind: PermissionDenied");
    let lines = text.lines().filter(|line| denial.is_match(line)).take(LIMIT);
    lines
        .map(|line| (line, paths_in(line)))
        .filter(|(line, paths)| !paths.is_empty() || names_no_path(line))
        .map(|it| it.1)
        .collect()
}

/// A path may hold spaces, so it runs to its closing quote or to the words of the error.
fn paths_in(line: &str) -> Vec<&str> {
    let path = regex!(r#"(?:^|[\s'"`‘(=])((?:~|\.\.?)?/[^'"`’:()]+)(:[0-9]|: line |: [0-9]+: )?"#);
    // With a line number, it is the source file that reports the error.
    let found = path.captures_iter(line).filter(|found| found.get(2).is_none());
    found.filter_map(|found| Some(found.get(1)?.as_str().trim_end())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::find;

    #[test]
    fn each_language_names_the_path_in_its_own_way() {
        for error in [
            "PermissionError: [Errno 13] Permission denied: '/srv/my data/a'",
            "Error: EACCES: permission denied, open '/srv/my data/a'",
            "    /src/a_test.go:9: open /srv/my data/a: permission denied",
            "java.io.FileNotFoundException: /srv/my data/a (Permission denied)",
            "java.nio.file.AccessDeniedException: /srv/my data/a",
            "Errno::EACCES: Permission denied @ rb_sysopen - /srv/my data/a",
            "./t.sh: 3: cannot create /srv/my data/a: Permission denied",
            "touch: cannot touch ‘/srv/my data/a’: Permission denied",
            "file_put_contents(/srv/my data/a): Failed to open stream: Permission denied",
        ] {
            assert_eq!(find(error), [["/srv/my data/a"]], "{error}");
        }
        assert_eq!(find("Err(Os { code: 13, kind: PermissionDenied })"), [[""; 0]]);
        assert!(find("django.core.exceptions.PermissionDenied\nexpected 403: Permission denied").is_empty());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_quoted_path_comes_back_whole(path in "(/[a-zé][a-z .]{0,6}[a-z]){1,4}") {
            let error = format!("[Errno 13] Permission denied: '{path}'");
            prop_assert_eq!(find(&error), [[&path]]);
        }
    }
}
