//! Compiles the C routines of each folder of `support` to one bitcode library.
//!
//! The files of a folder are compiled as one unit, so their static names must differ.

use std::env;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use warpline_abi::fortran;
use warpline_abi::image::ZEROED_SCRATCH_BYTES;
use warpline_abi::mailbox::{self, Call, Reply};
use warpline_abi::markers::{
    Cancellable, ElementClass, ReductionOperator, ReductionScope, Schedule,
};
use warpline_abi::markers::{MOST_SCANNED_BYTES, loop_flags, task_flags};
use warpline_abi::offload::{Action, HOST_DEVICE, flags};
use warpline_abi::output::{self, Field};
use warpline_toolchain::{LLVM_VARIABLE, Toolchain};

#[allow(dead_code)]
#[path = "src/gpu/contract.rs"]
mod contract;

use contract::{Mode, Strategy};

fn main() {
    println!("cargo::rerun-if-changed=support");
    println!("cargo::rerun-if-env-changed={LLVM_VARIABLE}");
    write_constants();
    compile("host", &["-fPIC", "-fexceptions", "-fno-stack-protector"]);
    compile(
        "lanes",
        &["-fPIC", "-mavx2", "-mfma", "-ffreestanding", "-fno-math-errno", "-fno-slp-vectorize"],
    );
    compile(
        "gpu",
        &[
            "--target=nvptx64-nvidia-cuda",
            "-march=sm_70",
            "-Xclang=-target-feature",
            "-Xclang=+ptx73",
            "-DSHARED_ADDRESS_SPACE=3",
            "-nogpulib",
            "-ffreestanding",
            "-fno-math-errno",
            "-fno-strict-aliasing",
            "-fconvergent-functions",
            // The routines are optimised once they are inlined and their sizes are known.
            "-Xclang=-disable-llvm-passes",
        ],
    );
    simplify(&out_folder().join("gpu.bc"));
    // These two join a program as its own code does, so they are compiled for the host.
    let as_own = [
        "-fPIC",
        "-ffreestanding",
        "-fno-math-errno",
        "-fno-stack-protector",
        "-fno-strict-aliasing",
        // Each loop would be copied into every kernel that has the routine.
        "-fno-unroll-loops",
        "-fno-vectorize",
        "-fno-slp-vectorize",
    ];
    compile("standard", &as_own);
    // Flang passes every routine all that any needs.
    let unused = ["-Wno-unused-parameter", "-Wno-missing-field-initializers"];
    compile("fortran", &[&as_own[..], &unused].concat());
}

fn out_folder() -> PathBuf {
    PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"))
}

fn write_constants() {
    let constants = [
        ("THREAD_BYTES", contract::THREAD_BYTES),
        ("SCHEDULE_BYTES", contract::SCHEDULE_BYTES),
        ("MOST_SHUFFLED_BYTES", contract::MOST_SHUFFLED_BYTES),
        ("MOST_DOACROSS_THREADS", contract::MOST_DOACROSS_THREADS),
        ("LOOP_DOACROSS", loop_flags::DOACROSS.into()),
        ("MOST_SCANNED_BYTES", MOST_SCANNED_BYTES),
        ("ZEROED_SCRATCH_BYTES", ZEROED_SCRATCH_BYTES),
        ("PAGE_BYTES", warpline_abi::stack::PAGE_BYTES),
        ("FOOTER_BYTES", warpline_abi::stack::FOOTER_BYTES),
        ("PROGRESS_BYTES", contract::PROGRESS_BYTES),
        ("MODE_THREADS_ARE_TEAMS", Mode::ThreadsAreTeams as u64),
        ("MODE_GENERIC", Mode::Generic as u64),
        ("STRATEGY_DIRECT", Strategy::Direct as u64),
        ("STRATEGY_TURNS", Strategy::Turns as u64),
        ("STRATEGY_SHUFFLES", Strategy::Shuffles as u64),
        ("STRATEGY_ATOMIC", Strategy::Atomic as u64),
        ("STRATEGY_HEAP_RECORDS", Strategy::HeapRecords as u64),
        ("SCOPE_TEAM", ReductionScope::Team as u64),
        ("SCOPE_LEAGUE", ReductionScope::League as u64),
        ("SCOPE_TASK", ReductionScope::Task as u64),
        ("OPERATOR_ADD", ReductionOperator::Add as u64),
        ("OPERATOR_BIT_AND", ReductionOperator::BitAnd as u64),
        ("OPERATOR_BIT_OR", ReductionOperator::BitOr as u64),
        ("OPERATOR_BIT_XOR", ReductionOperator::BitXor as u64),
        ("OPERATOR_MIN", ReductionOperator::Min as u64),
        ("OPERATOR_MAX", ReductionOperator::Max as u64),
        ("CLASS_SIGNED", ElementClass::Signed as u64),
        ("CLASS_FLOAT", ElementClass::Float as u64),
        ("SCHEDULE_STATIC", Schedule::Static as u64),
        ("SCHEDULE_DYNAMIC", Schedule::Dynamic as u64),
        ("SCHEDULE_GUIDED", Schedule::Guided as u64),
        ("SCHEDULE_RUNTIME", Schedule::Runtime as u64),
        ("LOOP_TEAMS", loop_flags::TEAMS.into()),
        ("LOOP_THREADS", loop_flags::THREADS.into()),
        ("LOOP_ORDERED", loop_flags::ORDERED.into()),
        ("LOOP_CANCELLABLE", loop_flags::CANCELLABLE.into()),
        ("CANCEL_TASK_GROUP", Cancellable::TaskGroup as u64),
        ("LOOP_MONOTONIC", loop_flags::MONOTONIC.into()),
        ("TASK_FINAL", task_flags::FINAL.into()),
        ("TASK_DETACHABLE", task_flags::DETACHABLE.into()),
        ("TASK_OFFLOAD", task_flags::OFFLOAD.into()),
        ("TASK_HAS_CLEANUP", task_flags::HAS_CLEANUP.into()),
        ("CANCEL_PARALLEL", Cancellable::Parallel as u64),
        ("ACTION_TARGET", Action::Target as u64),
        ("ITEM_TO", flags::TO.into()),
        ("ITEM_FROM", flags::FROM.into()),
        ("ITEM_IMPLICIT", flags::IMPLICIT.into()),
        ("ITEM_IF_ON_HOST", flags::IF_ON_HOST.into()),
        ("ITEM_PRESENT", flags::PRESENT.into()),
        ("ITEM_UNATTACHED", flags::UNATTACHED.into()),
        ("ITEM_UPDATE", fortran::UPDATE.into()),
        ("ITEM_BY_MAPPER", fortran::BY_MAPPER.into()),
        ("HOST_DEVICE", HOST_DEVICE as u64),
        ("MAILBOX_TURN", mailbox::TURN as u64),
        ("MAILBOX_MESSAGE", mailbox::MESSAGE as u64),
        ("MAILBOX_OPERANDS", mailbox::OPERANDS as u64),
        ("MAILBOX_PAYLOAD", mailbox::PAYLOAD as u64),
        ("STANDARD_ERROR", mailbox::STANDARD_ERROR),
        ("CALL_REQUEST", Call::Request as u64),
        ("CALL_ITEM", Call::Item as u64),
        ("CALL_ARGUMENT", Call::Argument as u64),
        ("CALL_SET_KERNEL", Call::SetKernel as u64),
        ("CALL_SET_TEAMS", Call::SetTeams as u64),
        ("CALL_SET_THREAD_LIMIT", Call::SetThreadLimit as u64),
        ("CALL_EXECUTE", Call::Execute as u64),
        ("CALL_WRITE", Call::Write as u64),
        ("CALL_ALLOCATE", Call::Allocate as u64),
        ("CALL_FREE", Call::Free as u64),
        ("CALL_RANDOM", Call::Random as u64),
        ("CALL_SEED", Call::Seed as u64),
        ("STANDARD_OUTPUT", mailbox::STANDARD_OUTPUT),
        ("OUTPUT_RESERVED", output::RESERVED as u64),
        ("OUTPUT_TAKEN", output::TAKEN as u64),
        ("OUTPUT_STATUS", output::STATUS as u64),
        ("OUTPUT_RING", output::RING as u64),
        ("OUTPUT_RING_WORDS", output::RING_WORDS as u64),
        ("OUTPUT_BYTES_PER_WORD", output::BYTES_PER_WORD as u64),
        ("FIELD_TEXT", Field::Text as u64),
        ("FIELD_FORMAT", Field::Format as u64),
        ("FIELD_VALUE", Field::Value as u64),
        ("FIELD_STRING", Field::String as u64),
        ("INTEGERS_END", contract::INTEGERS_END),
        ("VECTORS_END", contract::VECTORS_END),
        ("REPLY_RETURN", Reply::Return as u64),
        ("REPLY_READ_TEXT", Reply::ReadText as u64),
        ("REPLY_WRITE", Reply::Write as u64),
        ("REPLY_STOP", Reply::Stop as u64),
    ];
    let header = constants.map(|(name, value)| format!("#define {name} {value}u\n")).concat();
    fs::write(out_folder().join("constants.h"), header).expect("OUT_DIR is writable");
}

fn compile(folder: &str, flags: &[&str]) {
    let out = out_folder();
    let sources = Path::new("support").join(folder);
    let mut names: Vec<_> = (fs::read_dir(&sources).into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.ends_with(".c"))
        .collect();
    names.sort();
    let mut unit = String::new();
    for name in names {
        writeln!(unit, "#include \"{folder}/{name}\"").expect("a string takes any text");
    }
    let unit_path = out.join(format!("{folder}.c"));
    fs::write(&unit_path, unit).expect("OUT_DIR is writable");

    let clang = Toolchain::find().unwrap_or_else(|missing| panic!("{missing}")).program("clang");
    let status = Command::new(&clang)
        .args(["-std=gnu23", "-O2", "-Wall", "-Wextra", "-Werror", "-c", "-emit-llvm"])
        .args(["-I../abi/include", "-Isupport", "-I"])
        .arg(&sources)
        .arg("-I")
        .arg(&out)
        .args(flags)
        .arg(&unit_path)
        .arg("-o")
        .arg(out.join(format!("{folder}.bc")))
        .status()
        .unwrap_or_else(|error| panic!("cannot run {clang:?}: {error}"));
    assert!(status.success(), "Clang could not compile {}", sources.display());
}

/// Does once what every kernel would do again. With a routine's structures in registers, inlining it sees
/// its constant arguments, and copies only the path that they choose.
fn simplify(library: &Path) {
    let opt = Toolchain::find().unwrap_or_else(|missing| panic!("{missing}")).program("opt");
    // Once a loop is rotated, constant propagation can see that it runs only once.
    let passes = "-passes=always-inline,function(lower-expect,sroa,instsimplify,simplifycfg,\
        loop(loop-rotate),sccp,simplifycfg,sroa,instsimplify,simplifycfg),globaldce";
    let status = Command::new(&opt).arg(passes).arg(library).arg("-o").arg(library).status();
    let status = status.unwrap_or_else(|error| panic!("cannot run {opt:?}: {error}"));
    assert!(status.success(), "{opt:?} could not simplify {}", library.display());
}
