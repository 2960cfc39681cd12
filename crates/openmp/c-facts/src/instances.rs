//! Joins what the instances of a template say of a name to the one place at which the text has it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;

use crate::{Facts, Reference, Shape, Storage, Tokens, Usage, Variable, VariableId};

/// A use whose variable is absent if the name depends on a template parameter.
type OpenReference = Reference<Option<VariableId>>;

/// The facts as the plugin sends them.
#[derive(Deserialize)]
pub struct Answer {
    #[serde(flatten)]
    facts: Facts,
    #[serde(default)]
    references: Vec<OpenReference>,
    #[serde(default)]
    instance_references: Vec<OpenReference>,
    /// The body of each instance.
    #[serde(default)]
    instances: Vec<Tokens>,
    #[serde(default)]
    reached: Vec<usize>,
}

/// On one line, without the line markers that may stand between its words.
fn tidied(spelling: &str) -> String {
    let lines = spelling.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

/// A variable that stands for whichever one a dependent name means.
fn stand_in(facts: &Facts, meant: &BTreeSet<VariableId>) -> Variable {
    let instance = facts.variable(*meant.first().expect("the name means some variable"));
    Variable {
        qualified_name: instance.qualified_name.clone().filter(|_| meant.len() == 1),
        name: instance.name.clone(),
        declared_at: instance.declared_at,
        storage: instance.storage,
        shapes: vec![Shape::Dependent],
        is_static_member: instance.is_static_member,
        is_thread_local: instance.is_thread_local,
        ..Variable::default()
    }
}

/// The variables that a use means in the instances, each with that instance's own use.
type Meanings<'a> = [(VariableId, &'a OpenReference)];

fn variables_in(meanings: &Meanings) -> BTreeSet<VariableId> {
    meanings.iter().map(|&(id, _)| id).collect()
}

/// The start of the outermost function around a use.
fn function_of(facts: &Facts, used: &OpenReference) -> usize {
    let mut scopes = facts.scopes_at(used.tokens.start).into_iter();
    scopes.find(|scope| scope.is_function()).map_or(0, |function| function.tokens.start)
}

/// Whether a dependent name means a variable, and one of the same storage, in every instance. Only then
/// can code outside the use name it too.
fn is_always_variable(
    facts: &Facts,
    bodies: &[Tokens],
    used: &OpenReference,
    meanings: &Meanings,
) -> bool {
    let around = || bodies.iter().filter(|body| body.contains(&used.tokens.start));
    let innermost = around().min_by_key(|body| body.len());
    let storage = |&(id, _): &(VariableId, _)| facts.variable(id).storage;
    meanings.len() >= around().filter(|&body| Some(body) == innermost).count().max(1)
        && meanings.iter().all(|each| storage(each) == storage(&meanings[0]))
}

impl Answer {
    pub fn into_facts(self) -> Facts {
        let Answer { mut facts, references, instance_references, instances: bodies, reached } =
            self;
        facts.unreached.retain(|token| !reached.contains(token));
        let mut in_instances: HashMap<(&Tokens, &str), Vec<_>> = HashMap::new();
        for used in &instance_references {
            let known = in_instances.entry((&used.tokens, &used.spelling)).or_default();
            known.extend(used.variable.map(|id| (id, used)));
        }
        let meanings_of = |index: usize| {
            let used = &references[index];
            in_instances.get(&(&used.tokens, used.spelling.as_str())).map_or(&[][..], Vec::as_slice)
        };
        // In one function, the names that mean the same variables are one, and so are equal spellings.
        let (mut by_meaning, mut by_spelling) = (HashMap::new(), HashMap::new());
        for used in &references {
            if let Some(id) =
                used.variable.filter(|&id| facts.variable(id).storage == Storage::Static)
            {
                by_meaning.insert((function_of(&facts, used), BTreeSet::from([id])), id);
            }
        }
        for (index, used) in references.iter().enumerate().filter(|(_, it)| it.variable.is_none()) {
            let (meanings, function) = (meanings_of(index), function_of(&facts, used));
            if is_always_variable(&facts, &bodies, used, meanings) {
                let id =
                    *by_meaning.entry((function, variables_in(meanings))).or_insert_with(|| {
                        facts.variables.push(stand_in(&facts, &variables_in(meanings)));
                        VariableId(facts.variables.len() - 1)
                    });
                by_spelling.insert((function, tidied(&used.spelling)), id);
            }
        }
        let mut static_member = 0..0;
        let mut resolved = HashMap::new();
        for (index, used) in references.iter().enumerate() {
            let (instances, spelling) = (meanings_of(index), tidied(&used.spelling));
            let id = match used.variable {
                // The object through which a static member is named plays no part.
                Some(_)
                    if used.tokens.start == static_member.start
                        && used.tokens.end < static_member.end =>
                {
                    continue;
                }
                Some(id) => Some(id),
                None => {
                    let function = function_of(&facts, used);
                    let known = by_meaning.get(&(function, variables_in(instances)));
                    let known =
                        known.filter(|_| is_always_variable(&facts, &bodies, used, instances));
                    let alike = by_spelling.get(&(function, spelling.clone())).filter(|&&id| {
                        let meant = variables_in(instances);
                        by_meaning
                            .iter()
                            .any(|((_, all), &own)| own == id && all.is_superset(&meant))
                    });
                    known.or(alike.filter(|_| !instances.is_empty())).copied()
                }
            };
            let Some(id) = id else {
                facts.uses_of_this.extend(used.is_of_this.then_some(used.tokens.start));
                facts.open_names.push(used.tokens.start);
                continue;
            };
            resolved.insert((&used.tokens, &used.spelling), id);
            if used.variable.is_none() {
                static_member = used.tokens.clone();
            }
            facts.variables[id.0].instances.extend(instances.iter().map(|&(instance, _)| instance));
            let most = instances
                .iter()
                .map(|(_, each)| *each)
                .max_by_key(|each| each.usage)
                .unwrap_or(used);
            // The template shows an assignment as surely as an instance does.
            let usage = if used.usage == Usage::Written { used.usage } else { most.usage };
            facts.references.push(Reference {
                instance: 0,
                symbol: String::new(),
                tokens: used.tokens.clone(),
                variable: id,
                spelling,
                usage,
                is_of_part: most.is_of_part,
                gives_declared_type: used.gives_declared_type,
                is_of_this: used.is_of_this,
                is_of_virtual_base: most.is_of_virtual_base
                    || instances.iter().any(|(_, each)| each.is_of_virtual_base),
                instances: Vec::from_iter(variables_in(instances)),
            });
        }
        note_indirect_uses(&mut facts, &instance_references, |used| {
            resolved.get(&(&used.tokens, &used.spelling)).copied()
        });
        (0..facts.variables.len())
            .for_each(|index| learn_from_instances(&mut facts.variables, index));
        facts.put_in_order();
        facts
    }
}

/// `taken_for` gives the variable that the text has in the place of an instance's use.
fn note_indirect_uses(
    facts: &mut Facts,
    uses: &[OpenReference],
    taken_for: impl Fn(&OpenReference) -> Option<VariableId>,
) {
    let mut by_meaning = BTreeMap::<_, Vec<_>>::new();
    for used in uses {
        let Some(meant) =
            used.variable.filter(|&id| facts.variable(id).storage != Storage::Automatic)
        else {
            continue;
        };
        by_meaning.entry((used.instance, meant)).or_default().push((taken_for(used), used));
        if taken_for(used) != Some(meant) && !used.symbol.is_empty() {
            facts.indirect_uses.push(used.clone());
        }
    }
    for ((instance, meant), uses) in by_meaning {
        // Outside an instance, the text has the variable itself.
        let names = uses.iter().filter_map(|it| it.0).chain((instance == 0).then_some(meant));
        for id in BTreeSet::from_iter(names) {
            facts
                .aliases
                .extend(uses.iter().filter(|it| it.0 != Some(id)).map(|it| (id, it.1.clone())));
        }
    }
}

fn learn_from_instances(variables: &mut [Variable], index: usize) {
    let mut ids = std::mem::take(&mut variables[index].instances);
    ids.sort_unstable();
    ids.dedup();
    let instances = || ids.iter().map(|id| &variables[id.0]);
    let is_constant = !ids.is_empty() && instances().all(|each| each.is_constant);
    let is_reference = instances().any(|each| each.is_reference);
    let is_bit_field = instances().any(|each| each.is_bit_field);
    let is_function = !ids.is_empty() && instances().all(|each| each.is_function);
    let is_numeric = !ids.is_empty() && instances().all(|each| each.is_numeric);
    let variable = &mut variables[index];
    variable.is_numeric_so_far = variable.is_numeric || is_numeric;
    variable.is_function |= is_function;
    variable.is_constant |= is_constant;
    variable.is_reference |= is_reference;
    variable.is_bit_field |= is_bit_field;
    variable.instances = ids;
}
