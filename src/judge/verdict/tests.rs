//! Every row, every set of rows, and every answer of the controls.

use super::Meaning::*;
use super::*;

const FAILED: Status = Status::Failed(Cause::Behaviour);
const NEW_CODE: Status = Status::Failed(Cause::NewCode);
const STATUSES: [Status; 7] =
    [Status::Passed, FAILED, NEW_CODE, Status::Skipped, Status::Absent, Status::Flaky, Status::Unknown];
const MEANINGS: [Meaning; 10] = [
    Evidence,
    NewCode,
    Broken,
    FailsOnBoth,
    NotRun,
    FlakyOnGreen,
    FlakyOnRed,
    LeftOut,
    PassesOnBoth,
    Nothing,
];

/// For an edited test. Each line is a status on red, and each column one on green, in the order of `STATUSES`.
const EDITED: [[Meaning; 7]; 7] = [
    [PassesOnBoth, Broken, Broken, Nothing, Nothing, FlakyOnGreen, Nothing],
    [Evidence, FailsOnBoth, FailsOnBoth, NotRun, NotRun, FlakyOnGreen, NotRun],
    [NewCode, FailsOnBoth, FailsOnBoth, NotRun, NewCode, FlakyOnGreen, NewCode],
    [Nothing, FailsOnBoth, FailsOnBoth, Nothing, Nothing, FlakyOnGreen, Nothing],
    [Nothing, FailsOnBoth, FailsOnBoth, Nothing, Nothing, FlakyOnGreen, Nothing],
    [FlakyOnRed, FailsOnBoth, FailsOnBoth, FlakyOnRed, FlakyOnRed, FlakyOnGreen, FlakyOnRed],
    [Nothing, FailsOnBoth, FailsOnBoth, Nothing, Nothing, FlakyOnGreen, Nothing],
];

fn triples() -> impl Iterator<Item = [usize; 3]> {
    (0..343).map(|number| [number / 49, number / 7 % 7, number % 7])
}

#[test]
fn every_row_means_what_the_table_says() {
    let kinds = [Touch::None, Touch::Data, Touch::Edited]
        .into_iter()
        .flat_map(|touch| [(touch, true), (touch, false)]);
    for (touch, may_be_left_out) in kinds {
        for [base, red, green] in triples() {
            let row = Row {
                touch,
                may_be_left_out,
                base: STATUSES[base],
                red: STATUSES[red],
                green: STATUSES[green],
            };
            let base_matters = EDITED[red][green] == FailsOnBoth && may_be_left_out && touch != Touch::Edited;
            let is_flaky = [row.red, row.green].contains(&Status::Flaky);
            let expected = match EDITED[red][green] {
                _ if is_flaky && may_be_left_out && touch == Touch::None => LeftOut,
                _ if base_matters && [FAILED, NEW_CODE].contains(&row.base) => LeftOut,
                PassesOnBoth if touch != Touch::Edited => Nothing,
                meaning => meaning,
            };
            assert_eq!((row.meaning(), row.needs_base()), (expected, base_matters), "{row:?}");
        }
    }
}

fn judged(rows: &[Meaning], answer: impl Fn(Control) -> Answer) -> Verdict {
    verdict(rows, |control| Ok::<_, ()>(answer(control))).unwrap()
}

#[test]
fn every_set_of_rows_has_one_verdict() {
    let in_order = [
        (FlakyOnGreen, Verdict::Doubtful(FlakyOnGreen)),
        (Broken, Verdict::Breaks),
        (FailsOnBoth, Verdict::Doubtful(FailsOnBoth)),
        (NotRun, Verdict::Doubtful(NotRun)),
        (Evidence, Verdict::Proven),
        (FlakyOnRed, Verdict::Doubtful(FlakyOnRed)),
        (NewCode, Verdict::Doubtful(NewCode)),
    ];
    for set in 0..1 << MEANINGS.len() {
        let rows: Vec<_> =
            (0..MEANINGS.len()).filter(|at| set >> at & 1 == 1).map(|at| MEANINGS[at]).collect();
        let first = in_order.iter().find(|(meaning, _)| rows.contains(meaning));
        assert_eq!(
            judged(&rows, |_| Answer::Confirms),
            first.map_or(Verdict::PassesWithoutTheChange, |it| it.1)
        );
    }
}

#[test]
fn nothing_is_proven_or_blamed_unless_its_controls_confirm() {
    use Control::*;
    let controls = [
        FailureIsTheTests,
        FailsOftenEnough,
        MergeBaseFails,
        NewCodePassesWithOldFiles,
        OldCodeFailsAlike,
        IsForThisSystem,
        TestsRan,
        OldCodePassesWithOldFiles,
        FixIsLoaded,
        RedKeepsPassing,
    ];
    for number in 0..3_usize.pow(10) {
        let answer = |control| {
            let at = (0..).zip(controls).find(|(_, it)| *it == control).unwrap().0;
            [Answer::Confirms, Answer::Contradicts, Answer::Unknown][number / 3_usize.pow(at) % 3]
        };
        let confirms = |control: &Control| answer(*control) == Answer::Confirms;
        let unconfirmed = |some: &[Control]| {
            some.iter().find(|it| !confirms(it)).map(|&it| Verdict::Unconfirmed(it, answer(it)))
        };
        let about_files = unconfirmed(&[OldCodeFailsAlike]).filter(|_| !confirms(&NewCodePassesWithOldFiles));
        assert_eq!(
            judged(&[Evidence], answer),
            unconfirmed(&controls[..3]).or(about_files).unwrap_or(Verdict::Proven)
        );
        assert_eq!(
            judged(&[PassesOnBoth], answer),
            unconfirmed(&controls[5..]).unwrap_or(Verdict::PassesWithoutTheChange)
        );
    }
}

#[test]
fn a_control_that_has_not_run_is_asked_for() {
    assert_eq!(verdict(&[Evidence], Err), Err(Control::FailureIsTheTests));
    assert_eq!(verdict(&[Broken], Err), Ok(Verdict::Breaks));
}

#[test]
fn every_old_test_has_one_fate() {
    for [old_version, red, green] in triples().map(|triple| triple.map(|at| STATUSES[at])) {
        let was_edited_to_pass = [FAILED, NEW_CODE].contains(&old_version) && green == Status::Passed;
        let expected = match green {
            Status::Skipped | Status::Absent => Fate::Dropped,
            _ if was_edited_to_pass && red == FAILED => Fate::Corrected,
            _ if was_edited_to_pass => Fate::Rewritten,
            _ => Fate::Kept,
        };
        assert_eq!(OldTest { old_version, red, green }.fate(), expected);
    }
}
