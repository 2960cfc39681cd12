//! A test shader, which says in comments how to run it and what must come out.
//!
//! | Line | Meaning |
//! |---|---|
//! | `//: OPTION VALUE` | `--OPTION VALUE` of `warpline dispatch`, such as `bind`, `expect` or `groups` |
//! | `//:   VALUE` | More of the value in the line above |
//! | `//: OPTION@8 VALUE` | The same, only where a wave has 8 lanes |
//! | `//: flags FLAGS` | Compiler flags |
//! | `//: error TEXT` | Compiling must fail with a message that holds TEXT |
//! | `//: warning TEXT` | Compiling must warn with TEXT |
//! | `//: prints TEXT` | A line that `printf` gives must hold TEXT |
//! | `//: checked` | The simulator's checker must find nothing |
//! | `//: finding KIND LINE TEXT` | It must find just these, each with that line and TEXT in its message |
//! | `//: waves` | Run at each wave width that lavapipe has |
//! | `//: lavapipe REASON` | It counts on what other devices need not have, so the GPU kit leaves it out |
//! | `//: except WAY REASON` | Not this way (`spirv`, `dxil` or `ptx`), because of an outside tool or of what the target is |

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use warpline_shader_commands::dispatch::Request;

use crate::{Way, simulated};

pub struct ShaderTest {
    path: PathBuf,
    directives: Vec<(String, String)>,
}

impl ShaderTest {
    pub fn read(path: &Path) -> Result<ShaderTest> {
        let text = warpline_shader::stages::decode(&std::fs::read(path)?);
        let mut directives: Vec<(String, String)> = Vec::new();
        for line in text.lines().filter_map(|line| line.trim_start().strip_prefix("//:")) {
            match directives.last_mut() {
                Some((_, value)) if line.starts_with("  ") => value.push_str(line),
                _ => {
                    let (option, value) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
                    directives.push((option.to_owned(), value.trim().to_owned()));
                }
            }
        }
        Ok(ShaderTest { path: path.to_owned(), directives })
    }

    fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.directives
            .iter()
            .filter(move |(name, _)| name == option)
            .map(|(_, value)| value.as_str())
    }

    fn has(&self, option: &str) -> bool {
        self.values(option).next().is_some()
    }

    pub fn depends_on_wave_width(&self) -> bool {
        self.has("waves")
    }

    pub fn runs(&self, way: Way) -> bool {
        let possible = if way == Way::Ptx {
            !self.has("pixel") && !self.has("rays")
        } else {
            !self.has("finding")
        };
        possible && !self.values("except").any(|value| value.starts_with(way.name()))
    }

    /// Whether it runs to its end and states results, on any device.
    pub fn has_results(&self) -> bool {
        !self.has("error") && !self.has("finding") && !self.has("lavapipe")
    }

    pub fn request(&self, wave_width: u32) -> Result<Request> {
        Request::parse(self.arguments(wave_width)?)
    }

    /// The arguments of `warpline dispatch`.
    pub fn arguments(&self, wave_width: u32) -> Result<Vec<String>> {
        let mut words = vec![self.path.display().to_string()];
        for (option, value) in &self.directives {
            match option.split_once('@').unwrap_or((option, "")) {
                (_, width) if !width.is_empty() && width.parse::<u32>()? != wave_width => {}
                ("flags", _) => words.extend(value.split_whitespace().map(str::to_owned)),
                ("pipeline", _) => {
                    words.extend([
                        "--pipeline".into(),
                        self.path.with_file_name(value).display().to_string(),
                    ]);
                }
                (
                    "error" | "warning" | "prints" | "lavapipe" | "waves" | "except" | "checked"
                    | "finding",
                    _,
                ) => {}
                (option, _) => words.extend([format!("--{option}"), value.clone()]),
            }
        }
        Ok(words)
    }

    pub fn check(&self, way: Way) -> Result<()> {
        if way == Way::Ptx && (self.has("checked") || self.has("finding")) {
            self.check_findings()?;
        }
        if self.has("finding") {
            return Ok(());
        }
        let result = self.request(way.wave_width()?).and_then(|request| way.run(&request));
        let outcome = match result {
            Err(error) if self.has("error") => return self.find("error", &format!("{error:#}")),
            Ok(_) if self.has("error") => bail!("the shader was accepted"),
            result => result?,
        };
        ensure!(outcome.stated > 0, "the test expects nothing");
        ensure!(outcome.failures.is_empty(), "{}", outcome.failures.join("\n"));
        self.find("prints", &outcome.printed)?;
        self.find("warning", &outcome.warnings)
    }

    fn check_findings(&self) -> Result<()> {
        let (outcome, mut findings) = simulated::run(&self.request(Way::Ptx.wave_width()?)?, true);
        for expected in self.values("finding") {
            let [kind, line, text] = expected.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                bail!("`{expected}` is not KIND LINE TEXT");
            };
            let position = findings.iter().position(|finding| {
                let mut frames = finding.places.iter().flat_map(|place| &place.stack);
                finding.kind.name() == kind
                    && finding.message.contains(text)
                    && frames.any(|frame| frame.line.to_string() == line)
            });
            let position =
                position.with_context(|| format!("`{expected}` is not among {findings:#?}"))?;
            findings.remove(position);
        }
        ensure!(findings.is_empty(), "the checker also finds {findings:#?}");
        if self.has("checked") {
            ensure!(outcome?.failures.is_empty(), "a checked run gives other results");
        }
        Ok(())
    }

    /// Looks for each text of `option` in `messages`, apart from where they quote the directive.
    fn find(&self, option: &str, messages: &str) -> Result<()> {
        for text in self.values(option) {
            let found = messages.lines().any(|line| line.contains(text) && !line.contains("//:"));
            ensure!(found, "no message holds `{text}`:\n{messages}");
        }
        Ok(())
    }
}
