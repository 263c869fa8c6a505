//! Follows a package's scripts to the calls of its test runner. `npm test` itself often chains lint and audits.

use serde_json::Value;

use super::tool::Tool;
use crate::ecosystem::manifest::entries;
use crate::ecosystem::syntax::DEPTH_LIMIT;
use crate::ecosystem::tasks::variable;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::text::regex;

/// Options whose value is a path that is no test.
const TAKE_A_PATH: &[&str] = &[
    "-r",
    "--require",
    "-c",
    "--config",
    "--import",
    "--loader",
    "--file",
    "--root",
    "--dir",
    "--rootDir",
    "--setupFiles",
    "--env-file",
    "--project",
    "--preload",
    "--ignore",
    "--exclude",
    "-i",
    "--testPathIgnorePatterns",
    "--setupFilesAfterEnv",
    "--opts",
];
/// Coverage, watching, reporting, picking tests and updating snapshots are the tool's to decide. The first list has values.
const LEFT_OUT: [&str; 2] = [
    r"^(?:-R|-O|-t|-g|-f|--(?:test-)?reporters?(?:-options?|-destination)?|--grep|--fgrep|--outputFile.*|--testNamePattern|--test-name-pattern|--testPathPatterns?|--shard|--coverage(?:Directory|Reporters|Threshold|Provider)|--collectCoverageFrom|--spec)$",
    r"^(?:-w|-u|-b|--bail|--watch.*|--(?:no-|experimental-test-|check-)?cov.*|--collectCoverage|--update.*|--invert|--ui|--json|--verbose|--silent|--run|--test|--100|--exit|--forceExit|--tap|--onlyChanged|--changed|--parallel|--forbid-pending)$",
];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub tool: Tool,
    pub variables: Vec<(String, String)>,
    /// The words that start the runner, where the script does more than name it.
    pub launcher: Vec<String>,
    pub options: Vec<String>,
    /// The files, folders or globs that it is limited to.
    pub paths: Vec<String>,
}

impl Call {
    pub fn plain(tool: Tool) -> Self {
        Self { tool, variables: Vec::new(), launcher: Vec::new(), options: Vec::new(), paths: Vec::new() }
    }

    /// Whether its paths take in `file`, which is given from the package.
    pub fn names(&self, file: &str) -> bool {
        let takes = |path: &String| {
            // Globs know `{a,b}`, but not the shell's `@(a|b)`.
            let glob = regex!(r"[@+]\(([^)]*)\)")
                .replace_all(path, |it: &regex::Captures| format!("{{{}}}", it[1].replace('|', ",")));
            let is_a_fragment = matches!(self.tool, Tool::Jest | Tool::Vitest)
                && file.contains(path.trim_start_matches("./"));
            let glob = glob.trim_start_matches("./");
            let could_match = file.starts_with(glob.split(['*', '?', '{', '[']).next().unwrap_or_default());
            is_a_fragment
                || could_match
                    && Globs::new([format!("/{glob}")])
                        .is_ok_and(|globs| globs.matches(&RepoPath::from(file)))
        };
        self.paths.iter().any(takes)
    }

    fn parse(words: &[String], variables: Vec<(String, String)>) -> Option<Self> {
        let (tool, at) =
            words.iter().enumerate().find_map(|(at, _)| Some((Tool::called_by(&words[..=at])?, at)))?;
        // Coverage tools only wrap the call. Others, such as `node` with its options or `dotenv`, are part of it.
        let starts_it = |word: &String| {
            regex!(r"^(?:node|tsx|ts-node|dotenv|env-cmd|react-scripts|craco|tsdx|bun|deno)$").is_match(word)
        };
        let launcher = words[..=at].iter().position(starts_it).map(|from| &words[from..=at]);
        let launcher = launcher.or(words[at].contains('/').then(|| &words[at..=at])).unwrap_or_default();
        let mut call = Self { variables, launcher: launcher.to_vec(), ..Self::plain(tool) };
        call.launcher
            .retain(|word| !regex!("^--(?:experimental-test-coverage|test-reporter.*|watch)").is_match(word));
        let (valued, switches) = (regex!(LEFT_OUT[0]), regex!(LEFT_OUT[1]));
        let mut rest = words[at + 1..].iter().filter(|word| !word.contains('$') && *word != "--").peekable();
        while let Some(word) = rest.next() {
            let option = word.split('=').next().unwrap_or_default();
            if !word.starts_with('-') {
                call.paths.extend(
                    (tool != Tool::Vitest || !["run", "watch", "dev"].contains(&word.as_str()))
                        .then(|| word.clone()),
                );
                continue;
            }
            let is_a_path = |next: &String| {
                next.contains(['/', '*'])
                    || regex!(r"^(?:tests?|specs?|src|lib|run)$|\.[cm]?[jt]sx?$").is_match(next)
            };
            let takes_next = |next: &&String| {
                !word.contains('=')
                    && !next.starts_with('-')
                    && (TAKE_A_PATH.contains(&option) && option != "-i"
                        || valued.is_match(option)
                        || !is_a_path(next))
            };
            let value = rest.next_if(takes_next);
            let is_mochas_own = tool == Tool::Mocha && ["-t", "-u", "--ui"].contains(&option);
            // It inverts a filter, which is left out.
            let inverts = tool == Tool::Mocha && option == "-i";
            if is_mochas_own || !valued.is_match(option) && !switches.is_match(option) && !inverts {
                call.options.extend([Some(word), value].into_iter().flatten().cloned());
            } else if option == "--spec" {
                call.paths.extend(value.cloned());
            }
        }
        Some(call)
    }
}

/// What running one script comes to.
#[derive(Default)]
pub struct Script {
    pub calls: Vec<Call>,
    /// The scripts that build, and that run before the first call.
    pub builds: Vec<String>,
}

pub fn is_a_build(name: &str) -> bool {
    regex!(r"^(?:build|compile|bundle|generate|codegen|transpile|dist)\b").is_match(name)
        && !regex!("doc|watch|site|bench|example|types?$").is_match(name)
}

impl Script {
    pub fn of(name: &str, manifest: &Value) -> Self {
        let mut script = Self::default();
        script.follow(name, &[], &[], manifest, 0);
        script
    }

    fn follow(
        &mut self,
        name: &str,
        inherited: &[(String, String)],
        arguments: &[String],
        manifest: &Value,
        depth: usize,
    ) {
        let Some(text) = manifest["scripts"][name].as_str().filter(|_| depth < DEPTH_LIMIT / 4) else {
            return;
        };
        if depth > 0 && is_a_build(name) {
            return self.builds.extend(self.calls.is_empty().then(|| name.to_owned()));
        }
        let before = format!("pre{name}");
        let known = self.builds.len();
        self.follow(&before, inherited, &[], manifest, depth + 1);
        let compiles = regex!(r"\b(?:tsc|tsup|rollup|esbuild|babel|webpack|tshy|unbuild|cp|swc)\b");
        if self.builds.len() == known
            && manifest["scripts"][&before]
                .as_str()
                .is_some_and(|it| compiles.is_match(it) && !it.contains("noEmit"))
        {
            self.builds.push(before);
        }
        let words = shlex::split(&text.replace(';', " ; ")).unwrap_or_default();
        let commands: Vec<_> =
            words.split(|word| ["&&", "||", ";", "|", "&"].contains(&word.as_str())).collect();
        for (number, command) in commands.iter().enumerate() {
            let is_a_prefix =
                |word: &&String| regex!(r"^(?:\w+=|(?:cross-env|env|npx|exec)$)").is_match(word);
            let (prefix, words) = command.split_at(command.iter().take_while(is_a_prefix).count());
            let own = prefix
                .iter()
                .filter_map(|word| word.split_once('=').and_then(|(name, value)| variable(name, value)));
            let variables: Vec<_> = inherited.iter().cloned().chain(own).collect();
            let passed_on = arguments.iter().filter(|_| number + 1 == commands.len());
            let words: Vec<_> = words.iter().chain(passed_on).cloned().collect();
            let names = scripts_run_by(&words, manifest);
            for (name, arguments) in &names {
                self.follow(name, &variables, arguments, manifest, depth + 1);
            }
            self.calls.extend(names.is_empty().then(|| Call::parse(&words, variables)).flatten());
        }
    }
}

/// The package's own scripts that a command runs, each with its arguments.
pub fn scripts_run_by<'w>(words: &'w [String], manifest: &Value) -> Vec<(String, &'w [String])> {
    let scripts = || entries(&manifest["scripts"]).map(|(name, _)| name.clone());
    let Some(at) = words.iter().position(|word| {
        regex!("^(?:npm|pnpm|yarn|bun|node|run-[sp]|npm-run-all2?|concurrently)$").is_match(word)
    }) else {
        return Vec::new();
    };
    let (program, rest) = (words[at].as_str(), &words[at + 1..]);
    if program.starts_with("run-") || program.contains("-all") || program == "concurrently" {
        let globs = rest
            .iter()
            .filter(|word| !word.starts_with('-'))
            .map(|word| word.trim_start_matches("npm:").replace(':', "/"));
        let matching = |glob: String| {
            // Compiling a glob takes far longer than matching it, and most have no wildcard.
            let pattern = glob
                .contains(['*', '{'])
                .then(|| globset::GlobBuilder::new(&glob).literal_separator(true).build().ok())
                .flatten();
            let matcher = pattern.map(|it| it.compile_matcher());
            scripts().filter(move |name| {
                matcher
                    .as_ref()
                    .map_or_else(|| name.replace(':', "/") == glob, |it| it.is_match(name.replace(':', "/")))
            })
        };
        return globs.flat_map(matching).map(|name| (name, &rest[..0])).collect();
    }
    let says_run = rest.first().is_some_and(|word| word.trim_start_matches('-').starts_with("run"));
    let name = rest
        .iter()
        .position(|word| !word.starts_with('-') && !["run", "run-script"].contains(&word.as_str()));
    let name = name.filter(|&name| {
        manifest["scripts"].get(&rest[name]).is_some() && (says_run || !["node", "bun"].contains(&program))
    });
    name.map(|name| (rest[name].clone(), &rest[name + 1..])).into_iter().collect()
}

/// The calls of `tool` that the project would run `file` with: those under `test`, else the best of another script.
pub fn calls_for(tool: Option<Tool>, file: &str, manifest: &Value) -> Vec<Call> {
    let of = |name: &str| {
        Script::of(name, manifest).calls.into_iter().filter(|call| tool.is_none_or(|tool| call.tool == tool))
    };
    let mut others: Vec<_> = entries(&manifest["scripts"]).map(|(name, _)| name).collect();
    others.retain(|name| regex!("test|unit|spec|jest|mocha").is_match(name));
    others.sort_by_key(|name| {
        (
            regex!("watch|cov|e2e|browser|update|debug|bench|build|prod").is_match(name),
            !name.contains("unit"),
            name.len(),
        )
    });
    let others: Vec<_> = others.into_iter().flat_map(|name| of(name)).collect();
    let takes_it = |call: &Call| call.paths.is_empty() || call.names(file);
    let mut calls: Vec<_> = of("test").filter(takes_it).take(8).collect();
    // A script that names the file knows it better than one that finds tests by itself.
    let named = others.iter().find(|call| call.names(file));
    if calls.is_empty()
        || tool != Some(Tool::Jest)
            && tool != Some(Tool::Vitest)
            && named.is_some()
            && !calls.iter().any(|call| call.names(file))
    {
        calls = named
            .or(others.iter().find(|call| takes_it(call)))
            .or(others.first())
            .cloned()
            .into_iter()
            .collect();
    }
    calls
}
