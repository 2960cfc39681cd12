//! Code for the conditions of context selectors, and for decisions that a template's instance makes.

use warpline_abi::markers::Marker;
use warpline_abi::offload::Entry;
use warpline_omp_plan::{Categories, Condition, Places};
use warpline_omp_syntax::Expr;

pub fn is_device() -> String {
    call!(Marker::IsDevice)
}

/// How code learns where it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asking {
    AtRunTime,
    /// In C++, where it may have to be a constant, which is then the host's.
    MaybeInConstant,
    /// It does not ask, but decides for a GPU.
    ForGpu,
}

pub fn places_code(Places { host, cpu, gpu }: Places, asking: Asking) -> String {
    let mut code = match (asking, host == cpu) {
        (Asking::ForGpu, _) => return u8::from(gpu).to_string(),
        (_, true) => u8::from(host).to_string(),
        (_, false) => format!("{}__omp_is_initial_device()", if host { "!!" } else { "!" }),
    };
    code = format!("({} ? {} : {code})", is_device(), u8::from(gpu));
    if asking == Asking::MaybeInConstant {
        code = format!("(__builtin_is_constant_evaluated() ? {} : {code})", u8::from(host));
    }
    code
}

/// `value` gives code for the user's expressions.
pub fn condition_code(
    condition: &Condition,
    asking: Asking,
    value: &dyn Fn(&Expr) -> String,
) -> String {
    let code = |inner| condition_code(inner, asking, value);
    match condition {
        Condition::Never => "0".into(),
        Condition::Always => "1".into(),
        Condition::In(places) => places_code(*places, asking),
        Condition::DevicesAreGpus => call!(Entry::DevicesAreGpus),
        Condition::Holds(expression) => value(expression),
        Condition::IsDevice(number) => {
            let number = number.as_ref().map_or("__omp_get_default_device()".into(), value);
            format!("((unsigned){number} < (unsigned)__omp_get_num_devices())")
        }
        Condition::Not(inner) => format!("!{}", code(inner)),
        Condition::Both(both) => format!("({} && {})", code(&both[0]), code(&both[1])),
    }
}

/// In C++: a constant expression that chooses by whether a variable is a pointer, a scalar or an aggregate.
pub fn by_category(variable: &str, [pointer, scalar, aggregate]: [String; 3]) -> String {
    format!(
        "(__is_pointer(__typeof__({variable})) ? {pointer} : __is_scalar(__typeof__({variable})) ? {scalar} : {aggregate})"
    )
}

/// The same, for whether it is of one of some categories.
pub fn is_of(variable: &str, categories: Categories) -> String {
    by_category(variable, Categories::EACH.map(|each| each.meets(categories).to_string()))
}
