//! One compilation, and `IDxcResult`, which holds what it made.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::mpsc;

use warpline_shader::stages::{self, flag_text, with_one_dash};
use warpline_shader::{Error, Format, Options, compile_source};

use crate::com::{BorrowedHandler, Class, Guid, Interface, Method, Object, Out, Status, methods};
use crate::{blob, description};

/// `DXC_OUT_KIND`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Object = 1,
    Errors = 2,
    Hash = 4,
    Disassembly = 5,
    Source = 6,
    Reflection = 8,
    RootSignature = 9,
}

/// Flags that name the file of an output. The caller writes those, so only the name is kept.
const NAMING_FLAGS: [(&str, Option<Kind>); 10] = [
    ("Fo", Some(Kind::Object)),
    ("Fe", Some(Kind::Errors)),
    ("Fsh", Some(Kind::Hash)),
    ("Fc", Some(Kind::Disassembly)),
    ("Fi", Some(Kind::Source)),
    ("Fre", Some(Kind::Reflection)),
    ("Frs", Some(Kind::RootSignature)),
    ("Fd", None),
    ("Fh", None),
    ("Vn", None),
];

/// It has failed if its first output is its messages.
pub struct Outcome {
    pub outputs: Vec<(Kind, Vec<u8>)>,
    pub names: Vec<(Kind, String)>,
}

impl Outcome {
    pub fn failure(message: impl std::fmt::Display) -> Outcome {
        Outcome { outputs: vec![(Kind::Errors, format!("{message}\n").into())], names: Vec::new() }
    }

    /// The handler runs on the calling thread, as with DXC, while another compiles.
    pub fn of(source: &str, words: Vec<String>, handler: &BorrowedHandler) -> Outcome {
        let (ask, requests) = mpsc::channel();
        let include = move |path: &Path| {
            let (answer, reply) = mpsc::channel::<String>();
            let name = if path.starts_with(".") || path.starts_with("..") {
                path.to_owned()
            } else {
                Path::new(".").join(path)
            };
            ask.send((name, answer))
                .ok()
                .and_then(|()| reply.recv().ok())
                .map(String::into_bytes)
                .ok_or_else(|| io::ErrorKind::NotFound.into())
        };
        std::thread::scope(|scope| {
            let compile = move || {
                run(source, words, Options::new("cs_6_0", Format::Dxil)?.include_callback(include))
            };
            let worker = match std::thread::Builder::new().spawn_scoped(scope, compile) {
                Ok(worker) => worker,
                Err(cause) => {
                    return Outcome::failure(format_args!("error: cannot start a thread: {cause}"));
                }
            };
            for (name, answer) in requests {
                handler
                    .load(&name.to_string_lossy())
                    .and_then(|(bytes, page)| answer.send(blob::text(&bytes, page)).ok());
            }
            match worker.join() {
                Ok(outcome) => outcome.unwrap_or_else(Outcome::failure),
                Err(_) => Outcome::failure(
                    "error: internal compiler error: this is a bug in Warpline; please report it, with the input",
                ),
            }
        })
    }

    pub fn blob(&self, kind: u32) -> Option<Interface> {
        let (kind, bytes) = self.outputs.iter().find(|output| output.0 as u32 == kind)?;
        let is_text = matches!(kind, Kind::Errors | Kind::Disassembly | Kind::Source);
        Some(if is_text {
            blob::of_text(&String::from_utf8_lossy(bytes))
        } else {
            blob::of_bytes(bytes, 0)
        })
    }
}

fn run(source: &str, words: Vec<String>, mut options: Options) -> Result<Outcome, Error> {
    let (mut path, mut names, mut flags) = ("hlsl.hlsl".to_owned(), Vec::new(), Vec::new());
    let mut wants_pdb = false;
    let mut words = words.into_iter().filter(|word| !word.is_empty()).map(OsString::from);
    'words: while let Some(word) = words.next() {
        let flag = with_one_dash(&word.to_string_lossy());
        for (name, kind) in NAMING_FLAGS {
            if let Some(file) = flag_text(&flag, name, &mut words)? {
                wants_pdb |= name == "Fd";
                names.extend(kind.map(|kind| (kind, file)));
                continue 'words;
            }
        }
        if !flag.starts_with('-') {
            path = flag;
        } else if flag == "-P" || options.parse_flag(&flag, &mut words)? {
            flags.push(flag);
        } else {
            return Ok(Outcome::failure(format_args!("error: `{flag}` is not a supported flag")));
        }
    }
    let has = |start: &str| flags.iter().any(|flag| flag.starts_with(start));
    if has("-P") {
        let result = stages::preprocess(Path::new(&path), Some(source), &options)?;
        return Ok(Outcome {
            outputs: vec![
                (Kind::Source, result.text.into()),
                (Kind::Errors, result.warnings.into()),
            ],
            names,
        });
    } else if !has("-T") {
        return Ok(Outcome::failure("error: no profile is given; add one such as `-T cs_6_6`"));
    }

    let shader = compile_source(&path, source, &options)?;
    let mut warnings = shader.warnings().to_owned();
    if wants_pdb || has("-Zs") && !has("-Zss") && !has("-Zsb") {
        warnings += "warning: there is no PDB; `-Zi` puts the debug data into the shader\n";
    }
    let (code, mut outputs) = (shader.bytes(), vec![(Kind::Errors, warnings.into())]);
    let mut object = code.clone();
    if let Some(mut parts) = warpline_dxil::parts(&code) {
        let described = description::encode(stages::reflection(&shader), &parts);
        outputs.extend(
            parts.iter().filter(|part| part.0 == b"HASH").map(|part| (Kind::Hash, part.1.to_vec())),
        );
        outputs
            .push((Kind::Reflection, warpline_dxil::assemble(&[(description::PART, &described)])));
        outputs.extend(
            shader.root_signature().map(|signature| (Kind::RootSignature, signature.to_vec())),
        );
        if !has("-Qstrip_reflect") {
            parts.push((description::PART, &described));
            object = warpline_dxil::assemble(&parts);
        }
    }
    outputs.extend(
        names
            .iter()
            .any(|name| name.0 == Kind::Disassembly)
            .then(|| (Kind::Disassembly, shader.assembly().into())),
    );
    outputs.insert(0, (Kind::Object, object));
    Ok(Outcome { outputs, names })
}

impl Class for Outcome {
    const INTERFACES: &[Guid] = &[
        Guid::new(0xcedb484a_d4e9_445a_b991_ca21ca157dc2),
        Guid::new(0x58346cda_dde7_4497_9461_6f87af5e0659),
    ];
    const METHODS: &[Method] = methods![for Self: status, result, errors, has_output, output, count, kind_at, primary_kind];
}

extern "system" fn status(this: &Object<Outcome>, out: Out<Status>) -> Status {
    out.set(Ok(if primary_kind(this) == Kind::Errors as u32 { Status::FAILED } else { Status::OK }))
}

extern "system" fn result(this: &Object<Outcome>, out: Out<Option<Interface>>) -> Status {
    let made = Some(primary_kind(this))
        .filter(|&kind| kind != Kind::Errors as u32)
        .and_then(|kind| this.value.blob(kind));
    out.give(Ok(made.unwrap_or_else(|| blob::of_bytes(&[], 0))))
}

extern "system" fn errors(this: &Object<Outcome>, out: Out<Option<Interface>>) -> Status {
    out.give(Ok(this.value.blob(Kind::Errors as u32).unwrap_or_else(|| blob::of_text(""))))
}

extern "system" fn has_output(this: &Object<Outcome>, kind: u32) -> u32 {
    this.value.outputs.iter().any(|output| output.0 as u32 == kind).into()
}

extern "system" fn output(
    this: &Object<Outcome>,
    kind: u32,
    id: &Guid,
    out: Out<Option<Interface>>,
    name: Out<Option<Interface>>,
) -> Status {
    name.set(Ok(this
        .value
        .names
        .iter()
        .find(|name| name.0 as u32 == kind)
        .map(|name| blob::of_wide_text(&name.1))));
    out.give(this.value.blob(kind).ok_or(Status::INVALID).and_then(|blob| blob.query(id)))
}

extern "system" fn count(this: &Object<Outcome>) -> u32 {
    this.value.outputs.len() as u32
}

extern "system" fn kind_at(this: &Object<Outcome>, index: u32) -> u32 {
    this.value.outputs.get(index as usize).map_or(0, |output| output.0 as u32)
}

extern "system" fn primary_kind(this: &Object<Outcome>) -> u32 {
    kind_at(this, 0)
}
