//! Runs Clang with the plugin, and talks to it through a socket that is its standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

use rustix::fs::{MemfdFlags, memfd_create};
use serde::{Deserialize, Serialize};

use crate::facts::Facts;
use crate::instances::Answer;
use crate::{Message, Tokens};

const PLUGIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/plugin.so"));

/// Follows the opening part of a text, in the file that [`Clang::start`] is to read.
pub const ENDING: &str = "#pragma warpline ending\n";

#[derive(Debug, Default, Serialize)]
pub struct Question {
    /// The facts are of the functions and the declarations that meet these ranges, which are in order.
    pub regions: Vec<Tokens>,
    /// The expressions of the statements in these ranges are described in full.
    pub formulas: Vec<Tokens>,
    /// Whether to add the variables, or the functions and calls, of all that lies outside system headers.
    pub wants_globals: bool,
    pub wants_functions: bool,
    /// Starts the names of the enumerators and typedefs whose values and classes are wanted.
    pub prefix: &'static str,
}

#[derive(Deserialize)]
enum Reply {
    Message(Message),
    Facts(Box<Answer>),
    /// Whether the latest question crashed it.
    Waiting(bool),
}

#[derive(Debug)]
pub enum Failure {
    Crashed,
    /// It ended without a diagnostic of the text, and printed this.
    Refused(String),
    Io(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Io(error)
    }
}

pub type Outcome<T> = Result<T, Failure>;

/// A Clang that has parsed the opening part of a text, and can go on with one ending after another.
pub struct Clang {
    child: Child,
    socket: BufReader<UnixStream>,
    printed: File,
    _plugin: File,
    /// Those about the opening part.
    messages: Vec<Message>,
}

fn file_in_memory(name: &str) -> io::Result<File> {
    Ok(memfd_create(name, MemfdFlags::CLOEXEC)?.into())
}

/// What Clang says of the whole text that `command` reads. It also warns of each test of one of
/// `undefined_macros` outside system headers, with `advice` after the macro's name.
pub fn review(
    mut command: Command,
    undefined_macros: &[&str],
    advice: &str,
) -> Outcome<Vec<Message>> {
    for argument in [advice].iter().chain(undefined_macros) {
        command.args(["-Xclang", "-plugin-arg-warpline", "-Xclang", argument]);
    }
    Clang::spawn(command)?.finish()
}

impl Clang {
    fn spawn(mut command: Command) -> io::Result<Self> {
        let (mut plugin, printed) = (file_in_memory("plugin")?, file_in_memory("printed")?);
        plugin.write_all(PLUGIN)?;
        let (ours, theirs) = UnixStream::pair()?;
        let path = std::fs::canonicalize("/proc/self")?.join(format!("fd/{}", plugin.as_raw_fd()));
        command.arg(format!("-fplugin={}", path.display())).arg("-fno-crash-diagnostics");
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(printed.try_clone()?)
            .stderr(printed.try_clone()?);
        let (child, socket) = (command.spawn()?, BufReader::new(ours));
        Ok(Clang { child, socket, printed, _plugin: plugin, messages: Vec::new() })
    }

    /// `command` compiles a file that ends with [`ENDING`].
    pub fn start(command: Command) -> Outcome<Self> {
        let mut clang = Self::spawn(command)?;
        clang.messages = clang.listen()?.1;
        Ok(clang)
    }

    fn reply(&mut self) -> io::Result<Option<Reply>> {
        let mut line = String::new();
        self.socket.read_line(&mut line)?;
        // A crash may cut the last line short.
        Ok(line.ends_with('\n').then(|| serde_json::from_str(&line)).transpose()?)
    }

    /// Gathers replies until Clang waits for an ending.
    fn listen(&mut self) -> Outcome<(Option<Box<Answer>>, Vec<Message>)> {
        let (mut answer, mut messages) = (None, self.messages.clone());
        loop {
            match self.reply()? {
                Some(Reply::Message(message)) => messages.push(message),
                Some(Reply::Facts(facts)) => answer = Some(facts),
                Some(Reply::Waiting(false)) => return Ok((answer, messages)),
                Some(Reply::Waiting(true)) => return Err(Failure::Crashed),
                None => return Err(self.failure()?),
            }
        }
    }

    fn failure(&mut self) -> io::Result<Failure> {
        if !matches!(self.child.wait()?.code(), Some(0 | 1)) {
            return Ok(Failure::Crashed);
        }
        let mut printed = Vec::new();
        self.printed.rewind()?;
        self.printed.read_to_end(&mut printed)?;
        Ok(Failure::Refused(String::from_utf8_lossy(&printed).trim().to_owned()))
    }

    fn send(&mut self, parts: [&[u8]; 3]) -> io::Result<()> {
        parts.iter().try_for_each(|part| {
            self.socket.get_mut().write_all(&(part.len() as u64).to_ne_bytes())?;
            self.socket.get_mut().write_all(part)
        })
    }

    /// The facts of the text with this ending. `places` holds the byte at which each place starts, as a
    /// `u32`. Where there are errors, the facts have gaps.
    pub fn ask(
        &mut self,
        ending: &str,
        places: &[[u8; 4]],
        question: &Question,
    ) -> Outcome<(Facts, Vec<Message>)> {
        self.send([
            &serde_json::to_vec(question).map_err(io::Error::from)?,
            places.as_flattened(),
            ending.as_bytes(),
        ])?;
        let (answer, messages) = self.listen()?;
        Ok((answer.ok_or(Failure::Crashed)?.into_facts(), messages))
    }

    /// Does what the command says with the text that has this ending. It has failed if a message is an error.
    pub fn compile(mut self, ending: &str) -> Outcome<Vec<Message>> {
        self.send([&[], &[], ending.as_bytes()])?;
        self.finish()
    }

    fn finish(mut self) -> Outcome<Vec<Message>> {
        let mut messages = std::mem::take(&mut self.messages);
        while let Some(Reply::Message(message)) = self.reply()? {
            messages.push(message);
        }
        let is_explained = self.child.wait()?.success() || messages.iter().any(Message::is_error);
        if is_explained { Ok(messages) } else { Err(self.failure()?) }
    }
}

impl Drop for Clang {
    /// Clang ends when it finds that no ending will come.
    fn drop(&mut self) {
        self.socket.get_ref().shutdown(std::net::Shutdown::Both).ok();
        self.child.wait().ok();
    }
}
