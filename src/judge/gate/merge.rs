//! The pull request that a commit on the main line came from, as far as its message tells.

use crate::model::claim::PullRequest;
use crate::model::text::regex;

/// A squashed change has the title as its subject. A merge may first have a line that the forge wrote.
pub fn pull_request(message: &str, is_a_merge: bool) -> PullRequest {
    let first_line = |text: &'_ str| {
        let (line, rest) = text.trim_start().split_once('\n').unwrap_or((text.trim_start(), ""));
        (line.trim_end().to_owned(), rest.to_owned())
    };
    let (mut title, mut text) = first_line(message);
    let titled = regex!(r"^(?:Merged PR [0-9]+: (.+)|Merge pull request '(.+)' \(#[0-9]+\).*)$");
    let is_the_forges = is_a_merge && regex!(r"(?i-u)^(?:\w+ )?merged? ").is_match(&title);
    if let Some(inner) = titled.captures(&title).map(|it| it.extract::<1>().1[0].to_owned()) {
        title = inner;
    } else if is_the_forges {
        let (next, rest) = first_line(&text);
        // Git's own additions, `Conflicts:` and `* branch:`, are no title.
        (title, text) = if next.ends_with(':') { (String::new(), text) } else { (next, rest) };
    }
    PullRequest { is_on_gitlab: text.contains("See merge request "), title, text, labels: Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_title_is_found_in_each_forges_message() {
        for (message, is_a_merge, title) in [
            ("Merge pull request #1 from a/work\n\nFix sums\n", true, "Fix sums"),
            (
                "Merge branch 'work' into 'main'\r\n\r\nFix sums\r\n\r\nSee merge request a/b!1",
                true,
                "Fix sums",
            ),
            ("Merged in work (pull request #1)\n\nFix sums", true, "Fix sums"),
            ("Auto merge of #1 - a:work, r=b\n\nFix sums", true, "Fix sums"),
            ("Merge pull request 'Fix sums' (#1) from work into main", true, "Fix sums"),
            ("Merged PR 1: Fix sums", false, "Fix sums"),
            ("Fix sums (#1)\n\nText", true, "Fix sums (#1)"),
            ("Merge sorted lists faster\n\nFix later", false, "Merge sorted lists faster"),
            ("Merge branch 'stable'\n\n# Conflicts:\n#\ta", true, ""),
            ("Merge branch 'stable'", true, ""),
        ] {
            assert_eq!(pull_request(message, is_a_merge).title, title, "{message}");
        }
    }
}
