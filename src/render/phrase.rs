//! Sentences that mix our words with users' text, which each medium must show as typed.

use std::fmt::Display;

use super::escape;

/// Marks both ends of users' text. It cannot occur inside, where control characters are escaped.
const MARK: char = '\u{1}';
const LISTED: usize = 10;

/// Our words, with users' text in it only through [`code`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Phrase(String);

pub fn code(text: impl Display) -> String {
    format!("{MARK}{}{MARK}", escape::on_one_line(&text.to_string()))
}

pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    first_of(LISTED, items)
}

/// The first `count`, then how many more there are.
pub fn first_of<T: Display>(count: usize, items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(count).map(code).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

impl<T: Into<String>> From<T> for Phrase {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl Phrase {
    fn render(&self, users: impl Fn(&str) -> String) -> String {
        self.0
            .split(MARK)
            .enumerate()
            .map(|(index, part)| if index % 2 == 0 { part.to_owned() } else { users(part) })
            .collect()
    }

    #[must_use]
    pub fn and(self, sentence: &str) -> Self {
        Self(format!("{} {sentence}", self.0))
    }

    pub fn plain(&self) -> String {
        self.render(str::to_owned)
    }

    pub fn styled(&self) -> String {
        let style = anstyle::AnsiColor::Cyan.on_default();
        self.render(|text| format!("{style}{text}{style:#}"))
    }

    pub fn markdown(&self) -> String {
        self.render(escape::span)
    }

    pub fn markdown_for_a_summary(&self) -> String {
        self.render(escape::span_in_a_summary)
    }

    pub fn table_cell(&self) -> String {
        self.render(escape::cell)
    }
}
