//! The few lines with which a coding agent is sent back. They name no option that could force a proof.

use super::phrase::{Phrase, listed};
use super::view::View;
use super::{PROGRAM, escape, gate, notes};
use crate::judge::shortcuts::{Burden, Shortcut};
use crate::model::conclusion::WarningCode;

fn finding(view: &View) -> String {
    let error = view.error.as_ref().map(|it| format!(" The error: {}", escape::on_one_line(it)));
    view.why.plain() + &error.unwrap_or_default()
}

fn lines(shortcut: &Shortcut, view: &View, burden: &Burden) -> Vec<String> {
    match shortcut {
        Shortcut::Breakage => vec![
            finding(view),
            "Correct the code, so that the tests load and pass. Do not delete, skip or loosen a test to get there.".to_owned(),
        ],
        Shortcut::Unproven => {
            let why = match burden {
                Burden::Claimed(claim) => Phrase::from(gate::claimed(claim)).plain(),
                _ => "A change to existing code counts as a fix, unless its branch or its first commit has a type such as feat or refactor.".to_owned(),
            };
            vec![format!("The fix is not proven. {}", finding(view)), why, gate::remedy(view.assessment).to_owned()]
        }
        Shortcut::Unparsed(files) => {
            let said = format!("The change seems to leave a syntax error in {}.", listed(*files));
            vec![Phrase::from(said).and("Check that the code loads, and correct it if it does not.").plain()]
        }
        Shortcut::Loosened(tests) => {
            let said = format!("The change edits or removes a check in these tests, which pass without it: {}.", listed(tests));
            vec![Phrase::from(said).and("Restore what they checked. New checks can stand beside the old ones.").plain()]
        }
        Shortcut::Warned(warning) => {
            let remedy = match warning.code {
                WarningCode::DropsTests => "Bring them back, so that they run and pass.",
                WarningCode::RewritesTests => "Restore what they checked, and make the code pass them.",
                WarningCode::ReadsSource => "Make them call the code, and check what it does.",
                _ => "The project's policy does not accept that. Keep every good test, and tell the user if it cannot be helped.",
            };
            vec![format!("{} {remedy}", notes::warning(warning).plain())]
        }
    }
}

/// `None` if there is no shortcut.
pub fn objection(shortcuts: &[Shortcut], view: &View, burden: &Burden) -> Option<String> {
    let said: Vec<_> = shortcuts.iter().flat_map(|it| lines(it, view, burden)).collect();
    (!said.is_empty()).then(|| {
        format!(
            "{}\nCheck with `{PROGRAM} prove --quiet --suite`. If this is as the user wants it, or cannot be tested, tell the user why and stop again.\n",
            said.join("\n")
        )
    })
}
