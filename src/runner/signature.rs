//! Tells whether two failures are the same, where no output may be stored.

use crate::model::text::{digest, regex};

/// The same for two messages that differ only in addresses, paths, line numbers and times.
pub fn of(message: &str) -> String {
    let incidental = regex!(
        r"(?-u)0x[0-9a-fA-F]{6,}|@[0-9a-f]{6,}|(?:^|[ '(=\n\x22])\.{0,2}(?:/[\w.@+~-]+){2,}(?::[0-9]+)*|(?:\.[a-z]+[:(]|line )[0-9]+(?:[:,][0-9]+)?|[0-9][0-9.]* ?m?s(?:ec\w*)?\b|seed[ =:]+[0-9]+|' \([0-9]+\)"
    );
    digest(incidental.replace_all(message.trim(), "").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::of;

    #[test]
    fn only_what_is_incidental_is_ignored() {
        for (one, other) in [
            ("<Row at 0x7f3a9c001d90> != 3", "<Row at 0x7f11aa0e2b10> != 3"),
            ("sum_test.go:12: got 1, want 5", "sum_test.go:31: got 1, want 5"),
            ("data: ./test/data/sums.test:287:", "data: ./test/data/sums.test:302:"),
            ("cannot open /tmp/a1/x.db in 0.31s", "cannot open /tmp/b2/x.db in 1.2s"),
        ] {
            assert_eq!(of(one), of(other), "{one}");
        }
        for (one, other) in
            [("got 1, want 5", "got 2, want 5"), ("'a/b' != 'a/c'", "'a/b' != 'a/d'"), ("{a:1}", "{a:2}")]
        {
            assert_ne!(of(one), of(other), "{one}");
        }
    }
}
