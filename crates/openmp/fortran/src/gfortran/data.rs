//! Types, constants and variables as Fortran text. Each function gives nothing for what Flang lays out otherwise.

use super::file::{Attributes, ModuleFile, Symbol};
use super::terms::Term;

/// Writes the declaration of one symbol.
pub struct Writer<'w, 'f> {
    pub file: &'w ModuleFile<'f>,
    /// The module that is being translated.
    pub module: &'w str,
    /// The derived types that have been named.
    pub types: Vec<Symbol<'f>>,
}

/// The value of `0.HEX@POWER`, whose base is 16.
fn real(text: &str) -> Option<f64> {
    let (digits, power) = text.trim_start_matches('-').strip_prefix("0.")?.split_once('@')?;
    let whole = u64::from_str_radix(digits, 16).ok()? as f64;
    let power = 4 * (power.parse::<i32>().ok()? - digits.len() as i32);
    // In one step the factor could be out of range.
    let size = whole * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
    Some(if text.starts_with('-') { -size } else { size })
}

fn string(text: &str) -> String {
    let written = |letter: char| match letter {
        '\'' => "''".to_owned(),
        ' '..='~' => letter.to_string(),
        _ => format!("'//char({})//'", u32::from(letter)),
    };
    format!("'{}'", text.chars().map(written).collect::<String>())
}

/// The value of an expression that is an integer constant.
pub fn integer(expression: &Term) -> Option<i64> {
    (expression.at(0).text() == "CONSTANT").then(|| expression.at(3).text().parse().ok())?
}

/// The length of a type that is a string's, if that is constant.
pub fn length(ty: &Term) -> Option<i64> {
    integer(ty.at(6).at(0))
}

/// `(lower:upper, ...)`, or nothing for a scalar.
fn constant_shape(shape: &Term) -> Option<String> {
    let [_, corank, form, bounds @ ..] = shape.items() else { return Some(String::new()) };
    let range = |pair: &[Term]| Some(format!("{}:{}", integer(&pair[0])?, integer(pair.get(1)?)?));
    let ranges: Vec<_> = bounds.chunks(2).map(range).collect::<Option<_>>()?;
    (corank.text() == "0" && form.text() == "EXPLICIT").then(|| format!("({})", ranges.join(",")))
}

impl<'f> Writer<'_, 'f> {
    /// Its name in the module that holds the declarations.
    pub fn name(&self, symbol: Symbol) -> String {
        let name = symbol.name.to_ascii_lowercase();
        let is_own = symbol.origin == self.module || symbol.is_intrinsic();
        if is_own { name } else { format!("{name}${}", symbol.origin) }
    }

    fn derived_name(&mut self, ty: &Term) -> Option<String> {
        let symbol = self.file.symbol(ty.at(1).text())?;
        if symbol.is_intrinsic() {
            return Some(self.name(symbol)).filter(|it| it.starts_with("c_"));
        }
        if self.types.iter().all(|it| it.number != symbol.number) {
            self.derived_type(symbol)?;
            self.types.push(symbol);
        }
        Some(self.name(symbol))
    }

    /// `length` is that of a string, if it is not to be its own.
    pub fn ty(&mut self, ty: &Term, given_length: Option<&str>) -> Option<String> {
        match (ty.at(0).text(), ty.at(1).text()) {
            (name @ ("INTEGER" | "LOGICAL"), kind)
            | (name @ ("REAL" | "COMPLEX"), kind @ ("4" | "8" | "10")) => {
                Some(format!("{}({kind})", name.to_ascii_lowercase()))
            }
            ("CHARACTER", "1") => {
                let length =
                    given_length.map(str::to_owned).or_else(|| Some(length(ty)?.to_string()))?;
                Some(format!("character({length})"))
            }
            ("DERIVED", _) => Some(format!("type({})", self.derived_name(ty)?)),
            _ => None,
        }
    }

    fn values(&mut self, list: &Term) -> Option<String> {
        let values = list.items().iter().map(|it| self.value(it.at(0)));
        Some(values.collect::<Option<Vec<_>>>()?.join(","))
    }

    fn value(&mut self, expression: &Term) -> Option<String> {
        let (ty, first, second) = (expression.at(1), expression.at(3), expression.at(4));
        let kind = ty.at(1).text();
        let number =
            |it: &Term| Some(format!("{:e}_{kind}", real(it.text()).filter(|_| kind != "10")?));
        Some(match (expression.at(0).text(), ty.at(0).text()) {
            ("CONSTANT", "INTEGER") => format!("{}_{kind}", first.text().parse::<i128>().ok()?),
            ("CONSTANT", "LOGICAL") => format!(".{}._{kind}", first.text() != "0"),
            ("CONSTANT", "REAL") => number(first)?,
            ("CONSTANT", "COMPLEX") => format!("({},{})", number(first)?, number(second)?),
            ("CONSTANT", "CHARACTER") => string(second.text()),
            ("ARRAY", _) if !first.is_empty() => {
                let extents: Vec<_> = second.items().iter().map(Term::text).collect();
                format!("reshape([{}],[{}])", self.values(first)?, extents.join(","))
            }
            ("STRUCTURE", "DERIVED") => match &*self.derived_name(ty)? {
                "c_ptr" => "c_null_ptr".to_owned(),
                "c_funptr" => "c_null_funptr".to_owned(),
                name => format!("{name}({})", self.values(first)?),
            },
            _ => return None,
        })
    }

    fn component(&mut self, component: &Term) -> Option<String> {
        let [_, name, ty, shape, _, _, attributes, _, value] = component.items() else {
            return None;
        };
        Attributes(attributes).only(&["DIMENSION"])?;
        let declared =
            format!("{} :: {}{}", self.ty(ty, None)?, name.text(), constant_shape(shape)?);
        // Only the default value of its own type can lack a part.
        let is_default = value.at(0).text() == "STRUCTURE"
            && value.at(3).items().iter().any(|it| it.at(0).is_empty());
        Some(match value.is_empty() || is_default {
            true => format!("{declared}\n"),
            false => format!("{declared} = {}\n", self.value(value)?),
        })
    }

    pub fn derived_type(&mut self, symbol: Symbol) -> Option<String> {
        let attributes = symbol.attributes.only(&["IS_BIND_C", "SEQUENCE"])?;
        if symbol.has_procedures || attributes.is_extension() || symbol.components.is_empty() {
            return None;
        }
        let components: String =
            symbol.components.iter().map(|it| self.component(it)).collect::<Option<_>>()?;
        let binding = if attributes.has("IS_BIND_C") { ", bind(c)" } else { "" };
        let sequence = if attributes.has("SEQUENCE") { "sequence\n" } else { "" };
        Some(format!("type{binding} :: {}\n{sequence}{components}end type\n", self.name(symbol)))
    }

    pub fn constant(&mut self, symbol: Symbol) -> Option<String> {
        let (ty, name, shape) =
            (self.ty(symbol.ty, None)?, self.name(symbol), constant_shape(symbol.shape)?);
        Some(format!("{ty}, parameter :: {name}{shape} = {}\n", self.value(symbol.value)?))
    }

    pub fn variable(&mut self, symbol: Symbol) -> Option<String> {
        const KEPT: [&str; 3] = ["PROTECTED", "TARGET", "VOLATILE"];
        let attributes =
            symbol.attributes.only(&[&KEPT[..], &["DIMENSION", "IS_BIND_C"]].concat())?;
        let mut text = self.ty(symbol.ty, None).filter(|_| !self.file.is_equivalenced(symbol))?;
        text.extend(KEPT.iter().filter(|it| attributes.has(it)).map(|it| format!(", {it}")));
        text.extend(binding(symbol).map(|it| format!(", {it}")));
        Some(format!("{text} :: {}{}\n", self.name(symbol), constant_shape(symbol.shape)?))
    }
}

pub fn binding(symbol: Symbol) -> Option<String> {
    symbol.attributes.has("IS_BIND_C").then(|| format!("bind(c, name={})", string(symbol.binding)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reals_are_exact_to_the_ends_of_their_range() {
        let texts =
            ["-0.18000000000000@1", "0.fffffffffffff8@256", "0.40000000000000@-268", "@Inf@"];
        assert_eq!(texts.map(real), [Some(-1.5), Some(f64::MAX), Some(5e-324), None]);
    }
}
