//! `cargo xtask bench-build`: the CPU time and memory that it takes to build programs with many kernels or many
//! reduction variables, beside nvcc's for their CUDA twins.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use wait4::Wait4;

use crate::options::Warpline;
use crate::process::{Profile, target_folder};
use crate::tools::Tools;

/// Measure builds of many kernels beside nvcc's
#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    warpline: Warpline,
}

const FILES: usize = 10;

/// A loop's OpenMP clauses, its body, in which `K` is the kernel's number, and what its twin does after the body.
const LOOPS: [[&str; 3]; 5] = [
    ["", "a[i] = K * a[i] + b[i];", ""],
    ["reduction(+: s)", "s += a[i] * b[i] + K;", "add(out, s);"],
    ["", "if (i > 0 && i < n - 1) a[i] = b[i - 1] + K * b[i] + b[i + 1];", ""],
    ["reduction(+: s)", "s += b[i] > 2 ? K : a[i];", "add(out, s);"],
    ["", "for (int j = 0; j < n; j++) a[i] += b[j] * K;", ""],
];

/// The twins' reduction: shuffles, then an atomic for each warp.
const CUDA_ADD: &str = "static __device__ void add(double *to, double s) {
  for (int d = 16; d; d /= 2) s += __shfl_down_sync(~0u, s, d);
  if (threadIdx.x % 32 == 0) atomicAdd(to, s);\n}\n";

/// One function of a program, in OpenMP and in CUDA.
fn function(
    number: usize,
    locals: &str,
    [clauses, body, end]: [&str; 3],
    result: &str,
) -> [String; 2] {
    let body = body.replace('K', &(number + 2).to_string());
    [
        format!(
            "double f{number}(double *a, double *b, int n) {{\n  {locals}\n\
             #pragma omp target teams distribute parallel for map(a[:n], b[:n]) {clauses}\n  \
             for (int i = 0; i < n; i++) {{ {body} }}\n  return {result};\n}}\n"
        ),
        format!(
            "__global__ void f{number}(double *a, double *b, int n, double *out) {{\n  {locals}\n  \
             for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) \
             {{ {body} }}\n  {end}\n}}\n"
        ),
    ]
}

fn small_kernels(count: usize) -> Vec<[String; 2]> {
    (0..count)
        .map(|it| function(it, "double s = 0;", LOOPS[it % LOOPS.len()], "s + a[1]"))
        .collect()
}

fn one_reduction(variables: usize) -> Vec<[String; 2]> {
    let each = |text: &str, between: &str| {
        (0..variables)
            .map(|it| text.replace('#', &it.to_string()))
            .collect::<Vec<_>>()
            .join(between)
    };
    let clauses = format!("reduction(+: {})", each("s#", ", "));
    let parts = [&*clauses, &each("s# += b[i] * K + #;", " "), &each("add(out + #, s#);", " ")];
    vec![function(0, &each("double s# = 0;", " "), parts, &each("s#", " + "))]
}

pub fn run(options: &Options) -> Result<()> {
    let bin = options.warpline.folder(Profile::Release)?;
    let tools = Tools::install()?;
    println!(
        "| Program | Compile | Link | Its memory | Link after an edit | nvcc |\n|---|---|---|---|---|---|"
    );
    for (name, functions) in [
        ("50 kernels", small_kernels(50)),
        ("500 kernels", small_kernels(500)),
        ("32 reduction variables", one_reduction(32)),
        ("320 reduction variables", one_reduction(320)),
    ] {
        let folder = target_folder().join("bench/build").join(name.replace(' ', "-"));
        fs::remove_dir_all(&folder).ok();
        fs::create_dir_all(&folder)?;
        println!("| {name} | {} |", Build { bin: &bin, folder }.row(&tools, &functions)?);
    }
    Ok(())
}

struct Build<'a> {
    bin: &'a Path,
    folder: PathBuf,
}

impl Build<'_> {
    fn row(&self, tools: &Tools, functions: &[[String; 2]]) -> Result<String> {
        let mut stems = Vec::new();
        for (index, chunk) in functions.chunks(functions.len().div_ceil(FILES)).enumerate() {
            let text = |language: usize| chunk.iter().map(|it| &*it[language]).collect::<String>();
            fs::write(self.folder.join(format!("{index}.c")), text(0))?;
            fs::write(self.folder.join(format!("{index}.cu")), CUDA_ADD.to_owned() + &text(1))?;
            stems.push(index.to_string());
        }
        let call = |it| {
            format!(
                "  double f{it}(double *, double *, int);\n  a[1] = 1, sum += f{it}(a, b, 4);\n"
            )
        };
        let main = format!(
            "#include <stdio.h>\nint main(void) {{\n  double sum = 0, a[4] = {{0}}, b[4] = {{1, 2, 3, 4}};\n\
             {}  printf(\"%.12g\\n\", sum);\n}}\n",
            (0..functions.len()).map(call).collect::<String>()
        );
        fs::write(self.folder.join("main.c"), main)?;
        let files = |extension: &str| {
            stems.iter().map(|it| format!("{it}.{extension}")).collect::<Vec<_>>()
        };

        let (compile, _) = measure(self.warpline().args(["-c", "main.c"]).args(files("c")))?;
        let link = || measure(self.warpline().arg("main.o").args(files("o")));
        let (first_link, bytes) = link()?;
        ensure!(
            self.output("sim")? == self.output("host")?,
            "the device's result is not the host's"
        );
        let source = self.folder.join("0.c");
        fs::write(&source, fs::read_to_string(&source)?.replacen("int i = 0", "int i = 1", 1))?;
        measure(self.warpline().args(["-c", "0.c"]))?;
        let (second_link, _) = link()?;
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-O3", "-w", "-ptx", "-arch=sm_90"]).args(files("cu")).current_dir(&self.folder);
        let (peer, _) = measure(tools.provide(&mut nvcc))?;
        let megabytes = bytes / 1_000_000;
        Ok(format!(
            "{compile:.1} s | {first_link:.2} s | {megabytes} MB | {second_link:.2} s | {peer:.1} s"
        ))
    }

    fn warpline(&self) -> Command {
        let mut command = Command::new(self.bin.join("warpline-cc"));
        command.arg("-O2").current_dir(&self.folder);
        command.env("XDG_CACHE_HOME", self.folder.join("cache")).env_remove("WARPLINE_CACHE_MIB");
        command
    }

    fn output(&self, device: &str) -> Result<Vec<u8>> {
        let output =
            Command::new(self.folder.join("a.out")).env("WARPLINE_DEVICE", device).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    }
}

/// The seconds of CPU time of a command and its children, and the most bytes that one of them held.
fn measure(command: &mut Command) -> Result<(f64, u64)> {
    let finished = command.spawn()?.wait4()?;
    ensure!(finished.status.success(), "{command:?} failed");
    Ok(((finished.rusage.utime + finished.rusage.stime).as_secs_f64(), finished.rusage.maxrss))
}
