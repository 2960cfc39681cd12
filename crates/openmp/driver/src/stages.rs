//! Calls the lowering of host and device code with the options that the flags ask for.

use anyhow::Result;
use warpline_abi::offload::Entry;
use warpline_omp_lower::gpu::{self, Image, LinkOptions, OptimisationLevel};
use warpline_omp_lower::{Error, Lanes, Output, UnitOptions, compile_unit};

use crate::flags::{DeviceText, Stage};
use crate::kernel_cache::KernelCache;
use crate::objects::{LinkedObject, overrides};
use crate::session::{Reported, Session};

const INSTRUMENTING: &[&str] = &["-fsanitize=*", "-fprofile-*", "-finstrument-functions*"];

fn level(number: u8) -> OptimisationLevel {
    use OptimisationLevel::{O0, O1, O2, O3};
    [O0, O1, O2, O3][usize::from(number)]
}

fn print(error: Error) -> Reported {
    eprintln!("{error}");
    Reported
}

/// Host code, which carries the unit's device bitcode.
pub fn lower_host(session: &Session, bitcode: &[u8], output: Output) -> Result<Vec<u8>> {
    let invocation = &session.invocation;
    // Sanitizers and counters must see the source's own accesses and branches.
    let is_instrumented = invocation.counts_lines() || invocation.has_common(INSTRUMENTING);
    let options = UnitOptions {
        level: level(invocation.optimisation.unwrap_or(0)),
        keep_debug_info: invocation.debug_info || invocation.counts_lines(),
        checked: invocation.device.checked,
        lanes: if is_instrumented { Lanes::Never } else { invocation.lanes },
        output,
    };
    Ok(compile_unit(bitcode, &options).map_err(print)?)
}

/// Whether an object has kernels or device variables to register.
pub fn has_device_part(object: &LinkedObject) -> bool {
    object.needs(Entry::RegisterUnit.name())
}

fn units_of(linked: &[LinkedObject]) -> Result<Vec<(&str, &[u8])>> {
    let mut units = Vec::new();
    for object in linked {
        units.extend(object.bitcodes()?.into_iter().map(|bitcode| (object.name.as_str(), bitcode)));
    }
    Ok(units)
}

/// Refuses a `do concurrent` whose iterations cannot run together, on the host or on a device.
pub fn check_concurrent_loops(session: &Session, linked: &[LinkedObject]) -> Result<()> {
    if linked.iter().any(|it| it.defines(warpline_abi::concurrent::SYMBOL)) {
        let _stage = warpline_crash::stage_named(format_args!("checking `do concurrent` loops"));
        warpline_omp_lower::check_concurrent_loops(&units_of(linked)?, &overrides(session, linked))
            .map_err(print)?;
    }
    Ok(())
}

/// The device code of the whole program. Makefiles often link without `-O`, so it defaults to 2.
pub fn lower_device(session: &Session, linked: &[LinkedObject]) -> Result<Image> {
    let names = linked.iter().filter(|it| has_device_part(it)).map(|it| &*it.name);
    let names = names.collect::<Vec<_>>().join(", ");
    let _stage = warpline_crash::stage_named(format_args!("generating the kernels of {names}"));
    let units = units_of(linked)?;
    let invocation = &session.invocation;
    let options = LinkOptions {
        level: level(invocation.optimisation.unwrap_or(2)),
        force_generic: invocation.device.force_generic,
        deterministic: invocation.device.deterministic,
        checked: invocation.device.checked,
        no_speculative_loads: invocation.device.no_speculative_loads,
        keep_llvm: invocation.stage == Stage::Device(DeviceText::Llvm),
    };
    let cache = KernelCache::open(session.cache_folder())?;
    let image =
        gpu::link(&units, &overrides(session, linked), &options, cache.as_ref().map(|it| it as _))
            .map_err(print)?;
    if let Some(cache) = cache.filter(|_| invocation.verbose) {
        eprintln!("warpline: {cache}");
    }
    Ok(image)
}

/// Adds to each region's explanation how it runs on the CPU, which was decided with its host code.
pub fn with_cpu_notes(explanation: &str, linked: &[LinkedObject]) -> String {
    let notes: Vec<_> = linked.iter().flat_map(LinkedObject::cpu_notes).collect();
    let extend = |region: &str| {
        let mut lines = Vec::new();
        for (place, line) in &notes {
            if region.starts_with(&format!("{place}: ")) && !lines.contains(&line) {
                lines.push(line);
            }
        }
        let titles = std::iter::once("cpu").chain(std::iter::repeat(""));
        let lines = titles.zip(lines).map(|(title, line)| format!("  {title:<11} {line}\n"));
        format!("{}\n{}", region.trim_end(), lines.collect::<String>())
    };
    explanation.split("\n\n").map(extend).collect::<Vec<_>>().join("\n")
}
