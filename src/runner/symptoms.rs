//! Signs that a command never got as far as a test, for output that has no runner's summary.

use regex::Regex;

use crate::model::results::Trouble;
use crate::model::text::regex;

/// Build tools' own words. They hold even where a pipe hid the exit code.
const BUILD_ERRORS: &[&str] = &[
    r"^error(?:\[E[0-9]+\]: |: could not compile )",
    r"^(?:npm (?:error|ERR!) )?Missing script: |ERR_PNPM_NO_SCRIPT|^error Command .* not found",
    r"^g?make(?:\[[0-9]+\])?: \*\*\* (?:No rule to make target|No targets)",
    r"^[^ ]+(?:\([0-9,]+\):|:[0-9:]+ -) error TS[0-9]+: ",
];

/// Words that a passing test may print too, so they count only after a non-zero exit.
const LOAD_ERRORS: &[&str] = &[
    // Compilers and linkers.
    r"^[^:]+\.(?:[ch]|cc|[ch]pp|cxx|mm?|java|swift|zig):[0-9]+(?::[0-9]+)?: (?:fatal )?error: ",
    r"^[^ ]+\.go:[0-9]+:[0-9]+: |^(?:e:|\[ERROR\]) .*\.kts?:| error (?:CS|FS|MSB)[0-9]+: |COMPILATION ERROR|^CMake Error",
    r"undefined reference to |ld returned 1 exit|linker command failed|^\*\* \(CompileError\)",
    r"^(?:cc1?|gcc|clang|g\+\+)[a-z]*: (?:fatal )?error: ",
    // Build tools.
    r"^error: (?:failed to (?:parse|load|select|get|download|read|run custom)|no matching package|no such command)",
    r"^error: (?:could not find `Cargo|package ID spec|none of the selected|the package |no library targets|target `)",
    r"^error: (?:Failed to spawn|Justfile does not contain)|^Don't know how to build task|^Task '.*' not found",
    r"^go: (?:cannot find|go\.mod|updates to|no module|errors parsing)|^no Go files in |^pattern .*: directory prefix",
    r"^g?make(?:\[[0-9]+\])?: (?:\*\*\* .* Error 12[67]$|.*: No such file or directory$)",
    r"^npm (?:error|ERR!) (?:could not determine executable|code ENOENT|npx canceled|No workspaces found)",
    r"^(?:Usage|Internal) Error: (?:Couldn't find (?:a script|the node_modules)|.*(?:been installed|in your lockfile))",
    // Missing modules and scripts.
    r"^error: (?:Module not found|Uncaught SyntaxError|Type checking failed|Relative import path)|^ +(?:✘ )?Uncaught exception in \S+$",
    r"\(uncaught error\)$|^# Unhandled error between tests|^\s*Error: Failed to (?:load|resolve) (?:url|import) ",
    r"^Error: (?:Required package missing from disk|.* tried to access .*, but it isn't declared in )",
    r"^(?:E +)?(?:ModuleNotFound|Import|Indentation|Tab)Error\b|: No module named |: can't open file '",
    r#"Cannot find (?:module|package) ['"]|ERR_MODULE_NOT_FOUND|ERR_UNKNOWN_FILE_EXTENSION|^ Exception during run: "#,
    r"\((?:Load|Syntax)Error\)$|^Can't (?:locate .* in @INC|open perl script)|^Could not open input file: ",
    r"^(?:PHP )?(?:Parse error: |Fatal error: .*(?:ParseError|Failed opening required))|Could not find or load main class",
    r"^[^:]*(?:sh|\.sh): (?:(?:line )?[0-9]+: )?(?:.*: (?:command )?not found$|(?:\.: )?(?:cannot open|Can't open) )",
    r"^[^:]*(?:sh|\.sh): (?:(?:line )?[0-9]+: )?(?:.*: No such file or directory$|[Ss]yntax error)",
    r"^(?:E +)?SyntaxError: (?:[^J]|J[^S])*$|^failed to load config from |^● (?:Validation Error|Unrecognized CLI)",
    r"^(?:Exception in thread .* |Caused by: )java\.lang\.(?:ClassNotFoundException|NoClassDefFoundError): ",
    // Usage errors.
    r"(?i:unrecognized (?:arguments|option)|^(?:[a-z]*error: |[^ ]+: )?(?:unknown|invalid|bad) (?:option|flag|argument))",
    r"^error: unexpected argument '|^flag provided but not defined|^ERROR: usage: ",
];

const NO_TESTS: &[&str] = &[
    r"^error: no (?:test|bin|example|bench) target named |^(?:Error: )?No test files found|^No tests found",
    r"^Could not find '|^ERROR: (?:file or directory )?not found: |No tests (?:were executed|found for given)",
    r"\Ag?make: (?:Nothing to be done for .*|.* is up to date\.)\n*\z",
];

/// `make` turns a signal into its own exit code.
const CRASHES: &[&str] = &[
    r"^g?make(?:\[[0-9]+\])?: \*\*\* .* (?:Segmentation fault|Abort|Bus error|Killed|Illegal instruction|Error 13[4-9]$)",
    r"g?make(?:\[[0-9]+\])?: \*\*\* .* Segmentation fault",
];

fn any_of(patterns: &[&str]) -> String {
    format!(
        "(?m){}",
        patterns.join("|").replace("[^ ]", r"[^ \n]").replace("[^:]", r"[^:\n]").replace("[^J]", r"[^J\n]")
    )
}

/// The trouble that `output` shows, and the offset at which it shows it.
pub fn find(output: &str, exited_zero: bool) -> Option<(Trouble, usize)> {
    let look = |pattern: &Regex, trouble| pattern.find(output).map(|found| (trouble, found.start()));
    if output.is_empty() {
        return None;
    }
    let certain = build_error(output).or_else(|| look(regex!(&any_of(NO_TESTS)), Trouble::NoTests));
    if exited_zero {
        return certain;
    }
    certain
        .or_else(|| look(regex!(&any_of(LOAD_ERRORS)), Trouble::DidNotLoad))
        // C's `assert` aborts, but is how such a test fails.
        .or_else(|| {
            look(regex!(&any_of(CRASHES)), Trouble::Crashed)
                .filter(|_| !regex!(r"Assertion (?:`.*' )?failed").is_match(output))
        })
}

pub fn build_error(output: &str) -> Option<(Trouble, usize)> {
    regex!(&any_of(BUILD_ERRORS)).find(output).map(|found| (Trouble::DidNotLoad, found.start()))
}

/// Runners differ in much, but nearly all count skips as in `1 skipped` or `Skipped: 1`. A script says `SKIP`.
pub fn skips_mentioned(end: &str) -> u32 {
    let end = crate::model::text::tail(end, 2000);
    let announced =
        end.lines().filter(|line| line.starts_with("SKIP")).count().try_into().unwrap_or(u32::MAX);
    let end = end.to_ascii_lowercase();
    if !["skip", "ignor", "pending", "todo", "omi", "exclu"].iter().any(|word| end.contains(word)) {
        return 0;
    }
    let count = regex!(
        r"(?-u)\b([0-9]+) (?:tests? )?(?:skip|ignored|pending|todo|omi[st]|excluded)|\b(?:skipped|ignored|pending)[ :=]+([0-9]+)"
    );
    count
        .captures_iter(&end)
        .filter_map(|found| found.extract::<1>().1[0].parse().ok())
        .fold(announced, u32::saturating_add)
}
