//! What this library tells the checker, in a run under `warpline check`.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::LazyLock;

use warpline_findings::{Finding, Kind, Place, SourceLine};
use warpline_sim::check::{Check, journal};

use crate::status::{Status, end};

thread_local! {
    /// What is known of the failure of the call that is under way. It outlasts the thread's destructors.
    static DETAIL: ManuallyDrop<RefCell<Option<String>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// The checker. The first call starts it, and must come before the simulator allocates anything.
pub fn active() -> Option<&'static Check> {
    static CHECK: LazyLock<Option<&Check>> =
        LazyLock::new(|| {
            let path = std::env::var_os("WARPLINE_CHECK")?;
            let started = journal::start(Path::new(&path));
            Some(started.unwrap_or_else(|error| {
                end(format_args!("cannot write {}: {error}", path.display()))
            }))
        });
    *CHECK
}

pub fn save() {
    journal::save()
        .unwrap_or_else(|error| end(format_args!("cannot save the checker's findings: {error}")));
}

/// Saves a finding at the program's call. Returns whether the run is checked.
pub fn report(mut finding: Finding) -> bool {
    let Some(check) = active() else { return false };
    finding.places.push(Place { label: "it is called here".to_owned(), ..Place::default() });
    check.report(finding);
    save();
    true
}

/// Says why the call that is under way is about to fail. Many programs never look at a status.
pub fn explain(detail: String) {
    match active() {
        Some(_) => drop(DETAIL.with(|it| it.replace(Some(detail)))),
        None => eprintln!("warpline: error: {detail}"),
    }
}

pub fn call_failed(function: &str, status: Status) {
    let detail = DETAIL.with(|it| it.take());
    if status.is_a_mistake() {
        let (name, meaning) = status.describe();
        let what = match function.trim_end_matches("_ptsz").trim_end_matches("_ptds") {
            launch if launch.contains("LaunchKernel") => "a launch".to_owned(),
            other => format!("`{other}`"),
        };
        let detail = detail.unwrap_or_else(|| meaning.to_string_lossy().into_owned());
        let message = format!("{what} fails with {}: {detail}", name.to_string_lossy());
        report(Finding::general(
            Kind::FailedCall,
            message,
            "it does nothing, so correct its arguments",
        ));
    }
}

/// A copy is about to read these bytes, which OpenMP may have mapped.
pub fn reading_host(address: u64, size: usize) {
    if let Some(check) = active().filter(|it| it.may_be_mapped(address as usize, size)) {
        let stack = || vec![SourceLine::of_routine("a CUDA copy")];
        check.host_reads(address as usize..address as usize + size, false, &stack);
        save();
    }
}

/// Notes code without lines, whose findings can name only their kernels.
pub fn module_loaded(ptx: &str) {
    if let Some(check) = active()
        .filter(|_| ptx.contains(".entry") && !ptx.contains(".loc\t") && !ptx.contains(".loc "))
    {
        let message = "a CUDA file was built without its lines, so findings cannot name them";
        check.report(Finding::general(Kind::ChecksMissing, message, "give nvcc `-lineinfo -g`"));
    }
}
