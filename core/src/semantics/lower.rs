//! Walks a line: names, statements, branches and loops.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::operands::{Place, Subject};
use super::syntax::{self, Expr, Name};
use super::{Control, Graph, Id, Library, Op, Pure, Result, Scope, Setting, Space, Type, Word};

/// How many expressions may be open at once, and how many one instruction may evaluate.
const MAX_DEPTH: usize = 200;
const MAX_WORK: usize = 1 << 20;

#[derive(Debug, Clone)]
pub(super) enum Value {
    Nothing,
    /// A number with no type yet. It takes that of what it meets.
    Integer(i128),
    Real(f64),
    Typed(Id, Type),
    /// An operand or a register, which is read only if its value is needed.
    Place(Place),
    List(Vec<Self>),
    Type(Type),
    Space(Space),
    Scope(Scope),
}

/// Under what conditions the statement at hand runs.
#[derive(Clone, Copy, Default)]
pub(super) struct Guard {
    /// A truth for the whole wave.
    pub when: Option<Id>,
    /// A mask. With none, memory is reached once for the wave where the address allows.
    pub lanes: Option<Id>,
}

pub(super) struct Lowering<'a> {
    pub library: &'a Library,
    pub setting: Setting<'a>,
    pub graph: Graph,
    pub guard: Guard,
    /// The instruction, or one half of a pair. A wave's start has none.
    pub subject: Option<Subject<'a>>,
    /// The bits of the instruction that its line has asked about.
    pub consulted: u128,
    /// Each word with the bits to write, the mask of lanes and the value.
    pub writes: Vec<(Word, u32, [Id; 2])>,
    locals: Vec<(Name, Value)>,
    /// Where the locals of the function at hand start.
    frame: usize,
    depth: usize,
    work: usize,
}

impl Value {
    /// What to call it in a message.
    pub fn describe(&self) -> String {
        match self {
            Self::Nothing => "nothing".into(),
            Self::Integer(value) => format!("{value}"),
            Self::Real(value) => format!("{value:?}"),
            Self::Typed(_, of) => format!("a value of {of}"),
            Self::Place(place) => format!("`{}`", place.name),
            Self::List(_) => "a list".into(),
            Self::Type(of) => format!("the type {of}"),
            Self::Space(_) => "a memory".into(),
            Self::Scope(_) => "a barrier".into(),
        }
    }

    pub fn is_not<T>(&self, wanted: &str) -> Result<T> {
        Err(format!("expected {wanted}, and found {}", self.describe()))
    }
}

impl<'a> Lowering<'a> {
    pub fn new(library: &'a Library, setting: Setting<'a>) -> Self {
        let (graph, guard, writes, locals) = Default::default();
        let (consulted, frame, depth, work) = Default::default();
        Self {
            library,
            setting,
            graph,
            guard,
            subject: None,
            consulted,
            writes,
            locals,
            frame,
            depth,
            work,
        }
    }

    pub fn finish(mut self) -> Graph {
        for (word, bits, arguments) in core::mem::take(&mut self.writes) {
            let varies = self.is_per_lane(word);
            self.graph.add(Op::Write(word, bits), &arguments, false, varies);
        }
        self.graph
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
        (self.depth, self.work) = (self.depth + 1, self.work + 1);
        if self.depth > MAX_DEPTH || self.work > MAX_WORK {
            return Err("this takes too many calls or turns of a loop".into());
        }
        let value = self.step(expr);
        self.depth -= 1;
        value
    }

    fn step(&mut self, expr: &Expr) -> Result<Value> {
        match expr {
            Expr::Integer(value) => Ok(Value::Integer(*value)),
            Expr::Real(value) => Ok(Value::Real(*value)),
            Expr::Text(_) => Err("only `fail` takes a message".into()),
            Expr::Name(name) => self.look_up(name),
            Expr::Unary(operator, operand) => self.unary(operator, operand),
            Expr::Binary(operator, operands) => self.binary(operator, operands),
            Expr::Dot(of, name) => self.dot(of, name),
            Expr::Index(parts) => self.index(&parts[0], &parts[1]),
            Expr::Slice(parts) => self.slice(parts),
            Expr::Call(name, arguments) => self.call(name, arguments),
            Expr::List(items) => {
                items.iter().map(|it| self.value(it)).collect::<Result<_>>().map(Value::List)
            }
            Expr::For(name, parts) => self.repeat(name, parts),
            Expr::If(parts) => self.branch(parts),
            Expr::Let(name, value) => {
                let value = self.value(value)?;
                self.locals.push((name, value));
                Ok(Value::Nothing)
            }
            Expr::Assign(sides) => self.assign(&sides[0], &sides[1]).map(|()| Value::Nothing),
            Expr::Block(statements) => {
                let outer = self.locals.len();
                let last = statements.iter().try_fold(Value::Nothing, |_, it| self.evaluate(it));
                self.locals.truncate(outer);
                last
            }
        }
    }

    /// Evaluates `expr`, and reads it if it is a place.
    pub fn value(&mut self, expr: &Expr) -> Result<Value> {
        match self.evaluate(expr)? {
            Value::Place(place) => {
                let of = self.usual_type(&place)?;
                self.read(place, of)
            }
            value => Ok(value),
        }
    }

    pub fn constant(&mut self, expr: &Expr) -> Result<i128> {
        let value = self.value(expr)?;
        self.known(&value).map_or_else(|| value.is_not("an integer that the bits decide"), Ok)
    }

    /// A constant that counts something.
    pub fn count(&mut self, expr: &Expr) -> Result<u32> {
        let count = self.constant(expr)?;
        u16::try_from(count).map(u32::from).map_err(|_| format!("{count} is out of range here"))
    }

    pub fn known(&self, value: &Value) -> Option<i128> {
        match *value {
            Value::Integer(value) => Some(value),
            Value::Typed(id, of) if !of.is_float() => Some(of.integer(self.graph.value(id)?)),
            _ => None,
        }
    }

    /// Evaluates `body` with one more local.
    pub fn with(&mut self, name: Name, value: Value, body: &Expr) -> Result<Value> {
        self.locals.push((name, value));
        let result = self.value(body);
        self.locals.pop();
        result
    }

    /// Evaluates `body` with no locals but these.
    pub fn enter(&mut self, locals: Vec<(Name, Value)>, body: &Expr) -> Result<Value> {
        let outer = core::mem::replace(&mut self.frame, self.locals.len());
        self.locals.extend(locals);
        let result = self.evaluate(body);
        self.locals.truncate(self.frame);
        self.frame = outer;
        result
    }

    fn local(&self, name: &str) -> Option<usize> {
        Some(self.frame + self.locals[self.frame..].iter().rposition(|it| it.0 == name)?)
    }

    /// The text that the series `name` stands for in this mnemonic.
    pub fn member(&self, name: &str) -> Option<&'static str> {
        Some(self.subject.as_ref()?.line.members.iter().find(|it| it.0 == name)?.1)
    }

    pub fn type_named(&self, name: &str) -> Option<Type> {
        let float = || self.library.table.floats.iter().find(|it| it.0 == name);
        Type::named(name).or_else(|| Some(Type::Float(float()?.1)))
    }

    pub fn look_up(&mut self, name: Name) -> Result<Value> {
        let table = self.library.table;
        if let Some(index) = self.local(name) {
            return Ok(self.locals[index].1.clone());
        } else if let Some(text) = self.member(name) {
            return self.evaluate(&syntax::parse(text)?);
        } else if let Some(of) = self.type_named(name) {
            return Ok(Value::Type(of));
        } else if let Some(value) = self.field(name) {
            return Ok(value);
        } else if self.library.functions.contains_key(name) {
            return self.call(name, &[]);
        }
        let (address, instruction) =
            (self.setting.address, self.subject.as_ref().map(|it| it.instruction));
        let distance = match name {
            "pc" => Some(0),
            "next" => instruction.map(|it| it.len() as i64),
            "target" => instruction.and_then(|it| it.branch_offset()),
            _ => None,
        };
        if let Some(distance) = distance {
            let id = self.graph.constant(address.wrapping_add_signed(distance), Type::U64);
            return Ok(Value::Typed(id, Type::U64));
        }
        Ok(match name {
            "lane" => Value::Typed(self.graph.add(Op::Lane, &[], false, true), Type::U32),
            "lanes" => Value::Integer(table.lanes.into()),
            "infinity" => Value::Real(f64::INFINITY),
            "nan" => Value::Real(f64::NAN),
            "global" => Value::Space(Space::Global),
            "local" => Value::Space(Space::Local),
            "private" => Value::Space(Space::Private),
            "workgroup" => Value::Scope(Scope::Workgroup),
            "cluster" => Value::Scope(Scope::Cluster),
            _ => {
                let absent = table.modifiers.contains(&name).then_some(0);
                let given =
                    || (self.setting.given)(name).or(absent).map(|it| Value::Integer(it.into()));
                let found = self.register(name).map(Value::Place).or_else(given);
                found.ok_or_else(|| format!("nothing is named `{name}` here"))?
            }
        })
    }

    fn call(&mut self, name: Name, arguments: &[Expr]) -> Result<Value> {
        let library = self.library;
        let Some((parameters, body)) = library.functions.get(name) else {
            return self.builtin(name, arguments);
        };
        if parameters.len() != arguments.len() {
            return Err(format!("`{name}` takes {} arguments", parameters.len()));
        }
        let values =
            parameters.iter().zip(arguments).map(|(name, it)| match name.strip_prefix('&') {
                Some(name) => Ok((name, self.evaluate(it)?)),
                None => Ok((*name, self.value(it)?)),
            });
        let values = values.collect::<Result<_>>()?;
        self.enter(values, body).map_err(|message| match message.contains(", in `") {
            true => message,
            false => format!("{message}, in `{name}`"),
        })
    }

    fn repeat(&mut self, name: Name, [first, end, body]: &[Expr; 3]) -> Result<Value> {
        let range = self.constant(first)?..self.constant(end)?;
        range
            .map(|at| self.with(name, Value::Integer(at), body))
            .collect::<Result<_>>()
            .map(Value::List)
    }

    /// Where the bits do not decide the condition, both sides run, each under its own guard.
    fn branch(&mut self, [condition, chosen, other]: &[Expr; 3]) -> Result<Value> {
        let condition = self.truth(condition)?;
        if let Some(holds) = self.graph.value(condition) {
            return self.evaluate(if holds != 0 { chosen } else { other });
        }
        let before = self.locals[self.frame..].to_vec();
        let first = self.guarded(condition, chosen)?;
        let changed: Vec<_> = self.locals.splice(self.frame.., before).collect();
        let opposite = self.not(condition);
        let second = self.guarded(opposite, other)?;
        for (index, (_, value)) in (self.frame..).zip(changed) {
            self.locals[index].1 = self.select(condition, value, self.locals[index].1.clone())?;
        }
        self.select(condition, first, second)
    }

    fn guarded(&mut self, condition: Id, body: &Expr) -> Result<Value> {
        let outer = self.guard;
        if self.graph.varies(&[condition]) {
            self.guard.lanes = Some(self.ballot(condition));
        } else {
            let both =
                outer.when.map(|it| self.graph.pure(Pure::And, Type::BOOL, &[it, condition]));
            self.guard.when = both.or(Some(condition));
        }
        let value = self.value(body);
        self.guard = outer;
        value
    }

    pub fn mask_type(&self) -> Type {
        Type::Unsigned(self.library.table.lanes)
    }

    /// The lanes that run, and in which `condition` holds.
    pub fn ballot(&mut self, condition: Id) -> Id {
        let (of, node) = (self.mask_type(), &self.graph.nodes[condition]);
        let mask = match node.op {
            Op::Spread => node.arguments[0],
            _ => self.graph.add(Op::Ballot, &[condition], of.bits() > 32, false),
        };
        self.guard.lanes.map_or(mask, |lanes| self.graph.pure(Pure::And, of, &[lanes, mask]))
    }

    /// The mask for an effect in each lane, or for one that happens once.
    pub fn mask(&mut self, varies: bool) -> Id {
        let of = if varies { self.mask_type() } else { Type::BOOL };
        let all = self.graph.constant(of.wrap(-1), of);
        let lanes = self.guard.lanes.filter(|_| varies).unwrap_or(all);
        let Some(when) = self.guard.when else { return lanes };
        let none = self.graph.constant(0, of);
        if varies { self.graph.pure(Pure::Select, of, &[lanes, none, when]) } else { when }
    }

    pub fn control(&mut self, control: Control, target: Option<Id>) -> Result<Value> {
        let is_per_lane = matches!(control, Control::Fail(_)) && self.guard.lanes.is_some();
        let arguments: Vec<_> = [self.mask(is_per_lane)].into_iter().chain(target).collect();
        if self.graph.varies(&arguments) {
            return Err("a wave has one `pc`, and this differs from lane to lane".into());
        }
        self.graph.add(Op::Control(control), &arguments, false, false);
        Ok(Value::Nothing)
    }

    fn assign(&mut self, left: &Expr, right: &Expr) -> Result<()> {
        let value = self.value(right)?;
        match left {
            Expr::Name("pc") => {
                self.require(crate::Class::Branch)?;
                let target = self.coerce(value, Type::U64)?;
                return self.control(Control::Jump, Some(target)).map(drop);
            }
            Expr::Name(name) => {
                let is_variable = |&at: &usize| !matches!(self.locals[at].1, Value::Place(_));
                if let Some(index) = self.local(name).filter(is_variable) {
                    self.locals[index].1 = value;
                    return Ok(());
                }
            }
            Expr::Index(parts) => {
                if let [Expr::Dot(place, of), index] = &**parts {
                    let (place, of) = (self.place(place)?, self.type_of(of)?);
                    let (id, low) = (self.coerce(value, of)?, self.count(index)? * of.bits());
                    return self.write_bits(place, low, id, of);
                }
            }
            _ => {}
        }
        let place = self.place(left)?;
        self.write(place, value)
    }

    pub fn place(&mut self, expr: &Expr) -> Result<Place> {
        match self.evaluate(expr)? {
            Value::Place(place) => Ok(place),
            other => other.is_not("an operand or a register"),
        }
    }

    pub fn type_of(&mut self, name: Name) -> Result<Type> {
        match self.look_up(name)? {
            Value::Type(of) => Ok(of),
            other => other.is_not("a type"),
        }
    }
}
