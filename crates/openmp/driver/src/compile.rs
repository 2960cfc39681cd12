//! Takes one source file through its stages: preprocess, rewrite, Clang's IR, host lowering.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io, thread};

use anyhow::{Context, Result, anyhow};
use warpline_c_facts::Failure;
use warpline_diagnostics::Diagnostic;
use warpline_omp_front::{self as front, Goal, Rewritten};
use warpline_omp_lower as lower;
use warpline_omp_syntax::Language;
use warpline_omp_syntax::text::has_directives;

use crate::flags::{Source, SourceKind, Stage};
use crate::fortran::{Flang, Job};
use crate::session::{Reported, Session, add_input};
use crate::stages;
use crate::warnings::{Messages, NO_DEVICE_MACROS, may_test_device_macros};

/// Flags that act in Clang's own passes or back end, which must then finish the host code.
const NEEDS_CLANG_BACK_END: &[&str] = &[
    "-fsanitize*",
    "--coverage",
    "-coverage",
    "-fprofile-*",
    "-ftest-coverage",
    "-mcmodel=*",
    "-fveclib=*",
    "-ffunction-sections",
    "-fdata-sections",
    "-masm=*",
    "-mllvm",
    "-Rpass*",
];

pub struct Unit<'a> {
    session: &'a Session,
    source: &'a Source,
    /// The source's path, or a copy of standard input.
    input: PathBuf,
    /// The path of its scratch files, which differ in their extensions.
    stem: PathBuf,
    /// For standard error. They are gathered so that those of two files never interleave.
    pub messages: Vec<u8>,
}

impl<'a> Unit<'a> {
    pub fn new(session: &'a Session, index: usize) -> Self {
        let source = &session.invocation.sources[index];
        let mut name = OsString::from(format!("{index}-"));
        name.push(source.path.file_name().unwrap_or_default());
        let stem = session.scratch.path(name);
        Unit { session, source, input: source.path.clone(), stem, messages: Vec::new() }
    }

    fn write(&self, extension: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        self.session.scratch.write(self.stem.with_added_extension(extension), contents)
    }

    /// Gives the scratch file that holds the result: an object, unless the stage asks for text.
    pub fn compile(&mut self, flang: Option<&Flang>) -> Result<PathBuf> {
        if self.input == Path::new("-") {
            let mut text = b"#line 1 \"<stdin>\"\n".to_vec();
            io::stdin().read_to_end(&mut text).context("cannot read standard input")?;
            self.input = self.write("stdin", text)?;
        }
        if let (SourceKind::Fortran(form), Some(flang)) = (&self.source.kind, flang) {
            let (session, messages) = (self.session, &mut self.messages);
            let job = &mut Job { session, source: &self.input, form: *form, messages };
            return match flang.compile(job, &self.stem)? {
                Some(bitcode) => self.lower(&bitcode),
                None => self.write("txt", ""),
            };
        }
        let SourceKind::Code(language) = self.source.kind else {
            let output = self.stem.with_added_extension("o");
            let mut command = self.clang_on_original();
            self.finish(command.args(self.dependency_flags()).arg("-c").arg("-o").arg(&output))?;
            return Ok(output);
        };
        let mut command = self.clang_on_original();
        let preprocessed = self.session.capture(command.args(self.dependency_flags()).arg("-E"))?;
        if !preprocessed.status.success() {
            return self.fail(&preprocessed.stderr);
        }
        let bitcode = self.stem.with_added_extension("bc");
        let text = if has_directives(&preprocessed.stdout) {
            self.with_directives(language, preprocessed, &bitcode)?
        } else {
            self.without_directives(language, &preprocessed.stdout, &bitcode)?;
            if self.session.invocation.stage == Stage::Plan {
                Vec::new()
            } else {
                preprocessed.stdout
            }
        };
        match self.session.invocation.stage {
            Stage::SyntaxOnly | Stage::Source | Stage::Plan => self.write("txt", text),
            _ => self.lower(&fs::read(bitcode)?),
        }
    }

    fn fail<T>(&mut self, messages: impl AsRef<[u8]>) -> Result<T> {
        self.messages.extend(messages.as_ref());
        Err(Reported.into())
    }

    /// Runs a command whose messages are the user's to see.
    fn finish(&mut self, command: &mut Command) -> Result<()> {
        let output = self.session.capture(command)?;
        self.messages.extend(output.stderr);
        if output.status.success() { Ok(()) } else { Err(Reported.into()) }
    }

    fn clang_on_original(&self) -> Command {
        let mut command = self.session.clang_for_source();
        if self.input != self.source.path {
            command.args(["-iquote", "."]);
        }
        add_input(&mut command, self.source, &self.input);
        command
    }

    /// Clang would name the file and the target after its own output, which is a scratch file.
    fn dependency_flags(&self) -> Vec<OsString> {
        let invocation = &self.session.invocation;
        let dependencies = &invocation.dependencies;
        if !dependencies.as_side_effect {
            return Vec::new();
        }
        let target = invocation.output.clone().unwrap_or_else(|| default_output(self.source, "o"));
        let mut flags = dependencies.flags.clone();
        if !dependencies.has_file {
            flags.extend(["-MF".into(), target.with_extension("d").into()]);
        }
        if !dependencies.has_target {
            flags.extend(["-MQ".into(), target.into()]);
        }
        flags
    }

    /// Makes `command` write unoptimised IR with line tables, which device messages need.
    fn ask_for_bitcode(&self, command: &mut Command, bitcode: &Path) {
        let invocation = &self.session.invocation;
        if matches!(invocation.stage, Stage::SyntaxOnly | Stage::Source | Stage::Plan) {
            command.arg("-fsyntax-only");
            return;
        }
        command.args(front::CLANG_FLAGS);
        command.args(invocation.coverage_flags(self.source));
        command
            .args((!invocation.debug_info).then_some("-gline-tables-only"))
            .arg("-o")
            .arg(bitcode);
    }

    fn without_directives(
        &mut self,
        language: Language,
        text: &[u8],
        bitcode: &Path,
    ) -> Result<()> {
        let mut command = self.clang_on_original();
        self.ask_for_bitcode(&mut command, bitcode);
        command.arg("-fno-crash-diagnostics").env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let failure = self.session.announce(&command);
        let output = command.output().context(failure)?;
        if !matches!(output.status.code(), Some(0 | 1)) {
            let Rewritten { diagnostics, sources, .. } = front::explain_crash(text, language);
            return self.fail(diagnostics[0].render(&sources, self.session.colour));
        } else if !output.status.success() {
            return self.fail(output.stderr);
        }
        self.messages.extend(output.stderr);
        if self.watches_macros(text) {
            self.messages.extend(self.review(text, true)?.only_device_macros().text().as_bytes());
        }
        Ok(())
    }

    fn has_warning_flag(&self, wanted: &str) -> bool {
        self.session.invocation.warnings.iter().any(|flag| flag == wanted)
    }

    fn watches_macros(&self, text: &[u8]) -> bool {
        !self.has_warning_flag("-w")
            && !self.has_warning_flag(NO_DEVICE_MACROS)
            && may_test_device_macros(text)
    }

    /// What Clang says of the original source, of which `text` is the preprocessed form.
    fn review(&self, text: &[u8], watches_macros: bool) -> Result<Messages> {
        let mut command = self.clang_on_original();
        command.args(["-fsyntax-only", "-Wno-source-uses-openmp", "-Wno-unknown-attributes"]);
        self.session.announce(&command);
        Messages::review(command, text, watches_macros).map_err(|failure| match failure {
            Failure::Crashed => anyhow!("Clang crashed on {}", self.source.path.display()),
            Failure::Refused(printed) => anyhow!("Clang failed: {printed}"),
            Failure::Io(error) => anyhow!(error).context("cannot run Clang"),
        })
    }

    /// Gives the rewritten text. Warnings, and the wording of errors in plain code, come from the
    /// original source. That is parsed only if there seem to be some, or `-W` flags ask for more.
    fn with_directives(
        &mut self,
        language: Language,
        preprocessed: Output,
        bitcode: &Path,
    ) -> Result<Vec<u8>> {
        let (session, text) = (self.session, &preprocessed.stdout);
        let (is_quiet, watches_macros) = (self.has_warning_flag("-w"), self.watches_macros(text));
        let asks_for_more = |flag: &OsString| !flag.as_encoded_bytes().starts_with(b"-Wno-");
        let needs_review =
            watches_macros || !is_quiet && session.invocation.warnings.iter().any(asks_for_more);
        let (result, early) = thread::scope(|scope| {
            let reviewer = needs_review.then(|| scope.spawn(|| self.review(text, watches_macros)));
            let result = self.rewrite_and_compile(language, text, bitcode);
            (result, reviewer.map(|reviewer| reviewer.join().expect("the reviewer does not panic")))
        });
        let Rewritten { text: rewritten, diagnostics, plain_errors, may_have_warnings, sources } =
            result?;
        let rendered = |diagnostics: &[Diagnostic]| -> String {
            let shown = diagnostics.iter().filter(|each| each.is_error() || !is_quiet);
            shown.map(|each| each.render(&sources, session.colour)).collect()
        };
        self.messages.extend(rendered(&diagnostics).as_bytes());
        let is_wanted =
            !plain_errors.is_empty() || rewritten.is_some() && may_have_warnings && !is_quiet;
        match (rewritten, early.or_else(|| is_wanted.then(|| self.review(text, false)))) {
            (Some(rewritten), None) => {
                self.messages.extend(&preprocessed.stderr);
                Ok(rewritten.into())
            }
            (Some(rewritten), Some(messages)) => {
                let warnings = messages?.only_warnings();
                self.messages.extend(warnings.text().as_bytes());
                if warnings.has_error() { Err(Reported.into()) } else { Ok(rewritten.into()) }
            }
            (None, Some(Ok(messages))) if !plain_errors.is_empty() && messages.has_error() => {
                self.fail(messages.text())
            }
            (None, _) => self.fail(rendered(&plain_errors)),
        }
    }

    fn rewrite_and_compile(
        &self,
        language: Language,
        text: &[u8],
        bitcode: &Path,
    ) -> Result<Rewritten> {
        let (session, invocation) = (self.session, &self.session.invocation);
        let clang = |opening: &str| {
            let kind = if language == Language::C { "cpp-output" } else { "c++-cpp-output" };
            let mut command = session.clang();
            // One fault in a directive may give many errors.
            command.args(self.flags_for_rewritten(language)).args([
                "-ferror-limit=0",
                "-Wno-fatal-errors",
                "-x",
                kind,
            ]);
            self.ask_for_bitcode(
                command.arg(self.write("i", opening).map_err(io::Error::other)?),
                bitcode,
            );
            session.announce(&command);
            Ok(command)
        };
        let options = front::Options {
            language,
            goal: match invocation.stage {
                Stage::Plan => Goal::Plan,
                Stage::Source => Goal::Source,
                _ => Goal::Compile,
            },
            has_infinities: !invocation.has_common(&[
                "-ffast-math",
                "-ffinite-math-only",
                "-Ofast",
            ]),
            has_type_info: !invocation.has_common(&["-fno-rtti"]),
            clang: &clang,
        };
        front::rewrite(text, &options).context("cannot run Clang")
    }

    /// The flags that only the rewritten text needs.
    fn flags_for_rewritten(&self, language: Language) -> Vec<String> {
        let invocation = &self.session.invocation;
        let text = |flag: &OsString| flag.to_string_lossy().into_owned();
        let mut flags = Vec::new();
        let standard = invocation
            .common
            .iter()
            .map(text)
            .rfind(|flag| flag.starts_with("-std=") || *flag == "-ansi");
        let lacks_lambdas =
            |flag: String| ["++98", "++03", "-ansi"].iter().any(|end| flag.ends_with(end));
        if language == Language::Cxx && standard.is_some_and(lacks_lambdas) {
            flags.extend(
                ["-std=gnu++11", "-Wno-c++11-narrowing", "-Wno-reserved-user-defined-literal"]
                    .map(String::from),
            );
        }
        // Some warnings are errors by default.
        flags.extend(invocation.warnings.iter().map(text).filter(|flag| flag.starts_with("-Wno-")));
        flags
    }

    fn lower(&mut self, bitcode: &[u8]) -> Result<PathBuf> {
        let session = self.session;
        let stage = session.invocation.stage;
        let form = match stage {
            Stage::Llvm => lower::Output::Llvm,
            _ if session.invocation.has_common(NEEDS_CLANG_BACK_END) => lower::Output::ForClang,
            Stage::Assembly => lower::Output::Assembly,
            _ => lower::Output::Object,
        };
        let lowered = stages::lower_host(session, bitcode, form)?;
        if form != lower::Output::ForClang {
            return self.write("o", lowered);
        }
        let lowered = self.write("host.bc", lowered)?;
        let output = self.stem.with_added_extension("o");
        let mut command = session.clang();
        command.arg(if stage == Stage::Assembly { "-S" } else { "-c" });
        self.finish(
            command.args(["-Wno-override-module", "-x", "ir"]).arg(lowered).arg("-o").arg(&output),
        )?;
        Ok(output)
    }
}

/// The source's name with another extension, in the current folder.
pub fn default_output(source: &Source, extension: &str) -> PathBuf {
    match &source.kind {
        SourceKind::Other(kind) if kind.ends_with("-header") => {
            source.path.with_added_extension("pch")
        }
        _ => Path::new(source.path.file_name().unwrap_or_default()).with_extension(extension),
    }
}
