//! The environment variables that steer the runtime.

use crate::{Error, Result};
use std::path::PathBuf;

/// `WARPLINE_DEVICE`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceKind {
    #[default]
    Auto,
    Cuda,
    Simulator,
    Cpu,
    Host,
}

/// `OMP_TARGET_OFFLOAD`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OffloadPolicy {
    #[default]
    Default,
    Mandatory,
    Disabled,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub device_kind: DeviceKind,
    pub offload: OffloadPolicy,
    /// Whether freed device memory is kept for reuse. Unset, it is on a GPU and not on the
    /// simulator, which can then tell a use after unmapping.
    pub pool: Option<bool>,
    pub stack_size: Option<usize>,
    pub heap_size: Option<usize>,
    pub sharing_stack_size: Option<usize>,
    /// `WARPLINE_VECTOR_BITS`: the widest vectors that regions on the CPU may use.
    pub vector_bits: Option<u16>,
    pub profile: ProfileSettings,
    /// The file to which the checker adds its findings. `warpline check` names it.
    pub findings: Option<PathBuf>,
}

/// Which forms of the profile to give when the program ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProfileSettings {
    pub prints_table: bool,
    pub json: Option<PathBuf>,
    pub timeline: Option<PathBuf>,
    /// How many rows a table has before it sums the rest.
    pub rows: Option<usize>,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let mut settings = Self::parse(|name| {
            std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
        })?;
        // The program may change its working folder before it ends.
        let path = |name| std::path::absolute(std::env::var_os(name)?).ok();
        settings.profile.json = path("WARPLINE_PROFILE_JSON");
        settings.profile.timeline = path("WARPLINE_PROFILE_TIMELINE");
        settings.findings = path("WARPLINE_CHECK");
        Ok(settings)
    }

    fn parse(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let value = |name: &'static str| {
            let text = variable(name)?.trim().to_owned();
            (!text.is_empty()).then_some(Value { name, text })
        };
        let device_kinds = [
            ("auto", DeviceKind::Auto),
            ("cuda", DeviceKind::Cuda),
            ("sim", DeviceKind::Simulator),
            ("cpu", DeviceKind::Cpu),
            ("host", DeviceKind::Host),
        ];
        let policies = [
            ("default", OffloadPolicy::Default),
            ("mandatory", OffloadPolicy::Mandatory),
            ("disabled", OffloadPolicy::Disabled),
        ];
        let widths = [("128", 128), ("256", 256), ("512", 512)];
        let switch = [("on", true), ("off", false)];
        let prints_table = one_of(value("WARPLINE_PROFILE"), &switch)?.unwrap_or(false);
        let rows = value("WARPLINE_PROFILE_TOP").filter(|_| prints_table).map(|value| {
            value
                .text
                .parse()
                .ok()
                .filter(|&rows| rows > 0)
                .ok_or_else(|| value.refuse("a positive number"))
        });
        let rows = rows.transpose()?;
        Ok(Self {
            device_kind: one_of(value("WARPLINE_DEVICE"), &device_kinds)?.unwrap_or_default(),
            offload: one_of(value("OMP_TARGET_OFFLOAD"), &policies)?.unwrap_or_default(),
            pool: one_of(value("WARPLINE_POOL"), &switch)?,
            stack_size: size(value("WARPLINE_STACK_SIZE"))?,
            heap_size: size(value("WARPLINE_HEAP_SIZE"))?,
            sharing_stack_size: size(value("WARPLINE_SHARING_STACK_SIZE"))?,
            vector_bits: one_of(value("WARPLINE_VECTOR_BITS"), &widths)?,
            profile: ProfileSettings { prints_table, rows, ..ProfileSettings::default() },
            findings: None,
        })
    }
}

struct Value {
    name: &'static str,
    text: String,
}

impl Value {
    fn refuse(&self, expected: &str) -> Error {
        Error::new(format!("{} is `{}`, but must be {expected}", self.name, self.text))
    }
}

fn one_of<T: Copy>(value: Option<Value>, choices: &[(&str, T)]) -> Result<Option<T>> {
    let Some(value) = value else { return Ok(None) };
    match choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&value.text)) {
        Some(&(_, choice)) => Ok(Some(choice)),
        None => {
            let words: Vec<_> = choices.iter().map(|&(word, _)| word).collect();
            Err(value.refuse(&format!("one of {}", words.join(", "))))
        }
    }
}

fn size(value: Option<Value>) -> Result<Option<usize>> {
    let Some(value) = value else { return Ok(None) };
    let digits_end = value.text.find(|c: char| !c.is_ascii_digit()).unwrap_or(value.text.len());
    let (digits, suffix) = value.text.split_at(digits_end);
    let unit = match suffix.trim().to_ascii_uppercase().as_str() {
        "" | "B" => Some(1usize),
        "K" | "KB" | "KIB" => Some(1 << 10),
        "M" | "MB" | "MIB" => Some(1 << 20),
        "G" | "GB" | "GIB" => Some(1 << 30),
        _ => None,
    };
    let bytes = unit.and_then(|unit| unit.checked_mul(digits.parse().ok()?));
    match bytes {
        Some(1..) => Ok(bytes),
        _ => Err(value.refuse("a size such as 4096, 64K or 2G")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(name: &str, value: &str) -> Result<Settings> {
        Settings::parse(|asked| (asked == name).then(|| value.to_owned()))
    }

    #[test]
    fn words_ignore_case_and_blanks() {
        assert_eq!(
            parse("OMP_TARGET_OFFLOAD", " MANDATORY ").unwrap().offload,
            OffloadPolicy::Mandatory
        );
        assert_eq!(parse("WARPLINE_DEVICE", "").unwrap().device_kind, DeviceKind::Auto);
    }

    #[test]
    fn an_unknown_word_lists_the_choices() {
        assert_eq!(
            parse("WARPLINE_DEVICE", "gpu").unwrap_err().to_string(),
            "WARPLINE_DEVICE is `gpu`, but must be one of auto, cuda, sim, cpu, host"
        );
    }

    #[test]
    fn sizes_take_a_unit_and_must_be_positive() {
        assert_eq!(parse("WARPLINE_STACK_SIZE", "64k").unwrap().stack_size, Some(65536));
        for bad in ["0", "-1", "K", "1.5M", "99999999999999999999", "99999999999G"] {
            assert!(parse("WARPLINE_HEAP_SIZE", bad).is_err(), "{bad}");
        }
    }
}
