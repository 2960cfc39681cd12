//! Turns the addresses of the host's calls into lines, with LLVM's symbolizer.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use warpline_findings::{Finding, SourceLine};

/// `program` stands for an executable that is no longer where it ran from.
pub fn resolve_addresses<'a>(
    findings: impl IntoIterator<Item = &'a mut Finding>,
    symbolizer: &Path,
    program: Option<&Path>,
) -> io::Result<()> {
    let stacks: Vec<_> =
        findings.into_iter().flat_map(|it| &mut it.places).map(|it| &mut it.stack).collect();
    let mut wanted: BTreeMap<String, BTreeSet<u64>> = BTreeMap::new();
    for (address, path) in stacks.iter().flat_map(|stack| stack.iter()).flat_map(SourceLine::code) {
        wanted.entry(path.to_owned()).or_default().insert(address);
    }
    let mut lines = BTreeMap::new();
    for (path, addresses) in &wanted {
        let Some(file) = Some(Path::new(path)).filter(|it| it.exists()).or(program) else {
            continue;
        };
        let found = lines_of(symbolizer, file, addresses)?;
        lines.extend(addresses.iter().map(|&address| (address, &**path)).zip(found));
    }
    for stack in stacks {
        let expand = |frame: &SourceLine| match frame.code().next() {
            Some(_) => without_kernel_stub(
                frame.code().filter_map(|it| lines.get(&it)).flatten().cloned().collect(),
            ),
            None => vec![frame.clone()],
        };
        *stack = stack.iter().flat_map(expand).collect();
    }
    Ok(())
}

/// nvcc launches a kernel through functions of its own, the last of which has the kernel's first line.
fn without_kernel_stub(mut stack: Vec<SourceLine>) -> Vec<SourceLine> {
    if let Some(last) = stack.iter().rposition(|frame| frame.file.contains(".cudafe1.")) {
        stack.drain(..stack.len().min(last + 2));
    }
    stack
}

/// For each address, its line and those at which that was inlined.
fn lines_of(
    symbolizer: &Path,
    file: &Path,
    addresses: &BTreeSet<u64>,
) -> io::Result<Vec<Vec<SourceLine>>> {
    let mut command = Command::new(symbolizer);
    command.args(["--output-style=JSON", "--inlines", "--no-debuginfod", "--obj"]).arg(file);
    // A launcher that ends a job signals whole process groups, and the report is still wanted.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let mut input = child.stdin.take().expect("it is piped");
    let text: String = addresses.iter().map(|address| format!("{address:#x}\n")).collect();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(text.as_bytes()));
        child.wait_with_output()
    })?;
    let frame = |frame: &Value| {
        let (file, line) = (frame["FileName"].as_str()?.to_owned(), frame["Line"].as_u64()? as u32);
        (line > 0).then_some(SourceLine { file, line, column: 0 })
    };
    let answers = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    answers
        .map(|answer| {
            Ok(answer?["Symbol"].as_array().into_iter().flatten().filter_map(frame).collect())
        })
        .collect()
}
