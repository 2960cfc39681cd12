//! One lit test: its parts, its conditions and its `RUN` lines.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use warpline_shader_commands::dispatch::Request;
use warpline_shader_tests::{Way, pipe_through};

use crate::conditions::{Features, PICTURES_VARIABLE};
use crate::pictures;

pub struct Script {
    path: PathBuf,
    text: String,
}

/// The source file and the flags that a `RUN` line compiles to some output.
type Compilation = (String, Vec<String>);

impl Script {
    pub fn read(path: &Path) -> Result<Script> {
        let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        Ok(Script { path: path.to_owned(), text })
    }

    fn lines_with<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a str> {
        self.text.lines().filter_map(move |line| Some(line.split_once(keyword)?.1.trim()))
    }

    pub fn draws(&self) -> bool {
        self.lines_with("RUN:").any(|line| line.contains("-T ps_"))
    }

    pub fn unmet_condition(&self, way: Way, features: &Features) -> Option<String> {
        let listed =
            |keyword| self.lines_with(keyword).flat_map(|line| line.split(',')).map(str::trim);
        // A folder's own configuration can only be told from its text.
        let configuration =
            fs::read_to_string(self.path.with_file_name("lit.local.cfg")).unwrap_or_default();
        let for_folder = configuration.lines().filter_map(|line| {
            line.strip_prefix("if '")?.strip_suffix("' not in config.available_features:")
        });
        // Draws are marked so for a crash of lavapipe on Windows; they are worth trying here.
        let excludes = |condition: &&str| {
            features.satisfy(condition) && !(self.draws() && *condition == "Lavapipe")
        };
        if self.draws() && way == Way::Ptx {
            return Some("requires a rasteriser".to_owned());
        }
        if self.text.contains("RUN: imgdiff")
            && self.lines_with("- Type:").any(|rule| rule != "PixelPercent")
        {
            return Some("judges pictures by other rules than `PixelPercent`".to_owned());
        }
        let missing = listed("REQUIRES:").chain(for_folder).find(|it| !features.satisfy(it));
        let excluded = listed("UNSUPPORTED:").find(excludes);
        missing.map(|it| format!("requires {it}")).or(excluded.map(|it| format!("not for {it}")))
    }

    pub fn run(&self, way: Way, features: &Features) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let mut compilations = HashMap::new();
        let mut runs = 0;
        for line in self.lines_with("RUN:") {
            let line = resolve_conditionals(line, features)
                .replace("%goldenimage_dir", &std::env::var(PICTURES_VARIABLE).unwrap_or_default())
                .replace("%t", &folder.path().to_string_lossy());
            let (command, check) = line.split_once('|').unwrap_or((&line, ""));
            let words: Vec<_> = command.split_whitespace().filter(|&word| word != "2>&1").collect();
            match words[..] {
                ["split-file", ..] => self.split_into(folder.path())?,
                ["%dxc_target", ref arguments @ ..] => {
                    let (output, compilation) = compilation(arguments)?;
                    compilations.insert(output, compilation);
                }
                ["%offloader", ref arguments @ ..] => {
                    self.check_output(&offload(arguments, &compilations, way)?, check)?;
                    runs += 1;
                }
                // The patterns of such a line quote another tool's messages, so only the status counts.
                ["not", "%offloader", ref arguments @ ..] => {
                    let error = offload(arguments, &compilations, way)
                        .err()
                        .context("the run succeeded")?;
                    ensure!(!error.is::<warpline_shader::Error>(), error);
                    runs += 1;
                }
                ["imgdiff", actual, reference, "-rules", rules] => {
                    pictures::compare(actual, reference, Path::new(rules))?
                }
                ["obj2yaml", ..] => {}
                _ => bail!("cannot run `{line}`"),
            }
        }
        ensure!(runs > 0, "the test runs nothing");
        Ok(())
    }

    /// Writes the parts that begin with `#--- NAME` or `//--- NAME`.
    fn split_into(&self, folder: &Path) -> Result<()> {
        let mut parts: Vec<(&str, String)> = Vec::new();
        for (number, line) in self.text.lines().enumerate() {
            match (line.strip_prefix("#--- ").or(line.strip_prefix("//--- ")), parts.last_mut()) {
                // Blank lines in front keep the line numbers of the whole test.
                (Some(name), _) => parts.push((name.trim(), "\n".repeat(number + 1))),
                (None, Some((_, text))) => text.extend([line, "\n"]),
                (None, None) => {}
            }
        }
        for (name, text) in parts {
            fs::write(
                folder.join(Path::new(name).file_name().context("a part has no name")?),
                text,
            )?;
        }
        Ok(())
    }

    fn check_output(&self, printed: &str, command: &str) -> Result<()> {
        let mut words = command.split_whitespace();
        if words.next() == Some("FileCheck") {
            let mut file_check = Command::new("FileCheck");
            file_check.arg(&self.path).arg("--dump-input=never").args(words.skip(1));
            pipe_through(&mut file_check, printed.as_bytes())?;
        }
        Ok(())
    }
}

/// Keeps or drops the text of each `%if FEATURE %{ text %}`.
fn resolve_conditionals(line: &str, features: &Features) -> String {
    let parts = || {
        let (before, rest) = line.split_once("%if")?;
        let (condition, rest) = rest.split_once("%{")?;
        let (text, after) = rest.split_once("%}")?;
        Some([before, if features.satisfy(condition) { text } else { "" }, after].concat())
    };
    parts().map_or_else(|| line.to_owned(), |line| resolve_conditionals(&line, features))
}

fn compilation(arguments: &[&str]) -> Result<(String, Compilation)> {
    let mut flags: Vec<String> = arguments.iter().map(|&word| word.to_owned()).collect();
    let at = flags.iter().position(|flag| flag == "-Fo").context("no -Fo")?;
    let output = flags.drain(at..at + 2).next_back().context("no output")?;
    let source = flags.pop().context("no source")?;
    Ok((output, (source, flags)))
}

/// Runs a pipeline on compiled shaders, and returns what it prints.
fn offload(
    arguments: &[&str],
    compilations: &HashMap<String, Compilation>,
    way: Way,
) -> Result<String> {
    let mut files = arguments.iter().filter(|word| !word.ends_with("-validation-layer"));
    let mut words = vec!["--pipeline".to_owned(), files.next().context("no pipeline")?.to_string()];
    for (source, flags) in files.filter_map(|&file| compilations.get(file)) {
        words.push(source.clone());
        words.extend(flags.iter().cloned());
    }
    if let [.., "-r", name, "-o", file] = arguments {
        words.extend(["--save".to_owned(), format!("{name}={file}")]);
    }
    let outcome = way.run(&Request::parse(words)?)?;
    ensure!(outcome.failures.is_empty(), "{}", outcome.failures.join("\n"));
    Ok(outcome.printed)
}
