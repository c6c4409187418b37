//! Launches a kernel on the interpreter, as the runtime would on a GPU.

mod arguments;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

pub use arguments::Argument;
use arguments::Segment;

use super::{Kernel, Metadata};
use crate::interpreter::{
    Buffer, Fault, Grid, Image, Machine, Memory, Options, Program, Report, Trace,
};
use crate::object::Object;

/// The stack that each item gets beyond its fixed part, if the kernel cannot say how much it needs.
const DYNAMIC_STACK: u64 = 16 << 10;
/// No processor has more of these. The definitions hold each one to its own limits.
const MAX_ITEMS: u64 = 1024;
const MAX_CLUSTER: u64 = 16;
const MAX_SEGMENT: u64 = 1 << 20;
/// The size of a dispatch packet. Scalar loads may read so far past the last argument, too.
const PACKET: usize = 64;
const AXES: [&str; 3] = ["x", "y", "z"];

/// A run of a kernel on this machine's cores.
///
/// ```
/// use isaform::asm::Assembler;
/// use isaform::run::{Buffer, Launch};
///
/// let source = std::fs::read_to_string("examples/vector_add.s")?;
/// let object = Assembler::new().assemble("vector_add.s", &source)?.output;
/// let floats = |value: f32| Buffer::from_bytes(&value.to_le_bytes().repeat(512));
/// let (a, b, sum) = (floats(1.5)?, floats(2.0)?, floats(0.0)?);
///
/// let launch = Launch::new(&object, None)?.grid([2, 1, 1]).block([256, 1, 1]);
/// launch.run(&[(&a).into(), (&b).into(), (&sum).into(), 512u32.into()])?;
/// assert_eq!(sum.to_bytes(), floats(3.5)?.to_bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Launch<'a> {
    object: &'a Object,
    kernel: Kernel<'a>,
    /// The kernel's own entry.
    metadata: Option<Metadata>,
    grid: [u32; 3],
    block: [u32; 3],
    cluster: [u32; 3],
    lds: u32,
    options: Options<'a>,
}

impl<'a> Launch<'a> {
    /// A launch of one item. With no `name`, the object must have just one kernel.
    pub fn new(object: &'a Object, name: Option<&str>) -> Result<Self, Fault> {
        let kernels = object.kernels();
        let names = || {
            kernels
                .iter()
                .map(|it| format!("`{}`", it.name().escape_debug()))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let kernel = match (name, &kernels[..]) {
            (_, []) => Err("there is no kernel here: a kernel has a descriptor".into()),
            (None, [only]) => Ok(only.clone()),
            (None, _) => Err(format!("name one of the kernels: {}", names())),
            (Some(name), _) => object
                .kernel(name)
                .ok_or_else(|| format!("no kernel is named `{name}`; there are {}", names())),
        };
        let kernel = kernel.map_err(|message: String| Fault::launch(message))?;
        let all = object.metadata().map_err(Fault::launch)?;
        let metadata = all.as_ref().and_then(|all| kernel.metadata(all)).cloned();
        let mut launch = Self {
            object,
            kernel,
            metadata,
            grid: [1; 3],
            block: [1; 3],
            cluster: [1; 3],
            lds: 0,
            options: Options::default(),
        };
        launch.cluster = launch.sizes(".cluster_dims").unwrap_or([1; 3]);
        Ok(launch)
    }

    /// How many workgroups there are along each axis.
    pub fn grid(self, grid: [u32; 3]) -> Self {
        Self { grid, ..self }
    }

    /// How many items a workgroup has along each axis.
    pub fn block(self, block: [u32; 3]) -> Self {
        Self { block, ..self }
    }

    /// How many workgroups a cluster has along each axis, if not what the metadata says.
    pub fn cluster(self, cluster: [u32; 3]) -> Self {
        Self { cluster, ..self }
    }

    /// Bytes of local memory beyond those that the descriptor asks for.
    pub fn lds(self, lds: u32) -> Self {
        Self { lds, ..self }
    }

    /// Fails once a workgroup has run so many instructions, and not [`Report::MAX_STEPS`].
    pub fn max_steps(self, max_steps: u64) -> Self {
        Self { options: Options { max_steps, ..self.options }, ..self }
    }

    /// Uses so many cores, or all for 0. With one, atomics too are always in the same order.
    pub fn threads(self, threads: usize) -> Self {
        Self { options: Options { threads, ..self.options }, ..self }
    }

    /// Whether to let waves meet in local memory with no barrier, as they do to poll a flag.
    pub fn allow_races(self, is_allowed: bool) -> Self {
        Self { options: Options { finds_races: !is_allowed, ..self.options }, ..self }
    }

    /// Whether to fill in [`Report::counts`].
    pub fn counts(self, counts: bool) -> Self {
        Self { options: Options { counts, ..self.options }, ..self }
    }

    /// Gives `sink` each instruction that one wave runs, with the registers that it has written.
    pub fn trace(self, workgroup: [u32; 3], wave: u32, sink: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self {
            options: Options { trace: Some(Trace { workgroup, wave, sink }), ..self.options },
            ..self
        }
    }

    /// Runs it with these explicit arguments. Those that are left out are zero.
    ///
    /// After a fault, the buffers hold what had been written until then.
    pub fn run(&self, arguments: &[Argument<'_>]) -> Result<Report, Fault> {
        self.check_sizes().map_err(Fault::launch)?;
        let image = Image::of_object(self.object)?;
        let (program, mut memory) = (Program::new(self.kernel.arch(), &image)?, Memory::default());
        memory.add("the code object".into(), &image.buffer, Some(image.writable.clone()))?;
        let segment = Segment::new(self, arguments, &mut memory)?;
        let stack = if self.field("uses_dynamic_stack") == 0 { 0 } else { DYNAMIC_STACK };
        let private_size = self.field("private_segment_fixed_size") + stack;
        if private_size.max(segment.lds) > MAX_SEGMENT {
            return Err(Fault::launch("no processor has so much local or private memory"));
        }
        let kernarg = Buffer::from_bytes(&[&segment.bytes[..], &[0; PACKET]].concat())?;
        let kernarg_address = memory.add("the arguments".into(), &kernarg, Some(Vec::new()))?;
        let packet = Buffer::from_bytes(&self.packet(private_size, segment.lds, kernarg_address))?;
        let packet_address = memory.add("the dispatch packet".into(), &packet, Some(Vec::new()))?;
        let entry = image.address(self.kernel.section()) + self.kernel.range().start as u64;
        let given = |name: &str| match name {
            "kernarg_address" => Some(kernarg_address),
            "packet_address" => Some(packet_address),
            "entry_address" => Some(entry),
            "lds_size" => Some(segment.lds),
            "private_size" => Some(private_size),
            _ => along(name, "block_", self.block)
                .or(along(name, "cluster_", self.cluster))
                .or_else(|| self.find_field(name)),
        };
        let grid = Grid {
            size: self.grid,
            cluster: self.cluster,
            items: self.block.iter().product(),
            entry,
            local_size: segment.lds as usize,
            private_size: private_size as usize,
        };
        Machine { program: &program, memory: &memory, grid, options: self.options }.run(&given)
    }

    fn find_field(&self, name: &str) -> Option<u64> {
        let descriptor = self.kernel.descriptor();
        Some(descriptor.get(descriptor.layout().field(name)?))
    }

    fn field(&self, name: &str) -> u64 {
        self.find_field(name).unwrap_or(0)
    }

    fn sizes(&self, key: &str) -> Option<[u32; 3]> {
        let items = self.metadata.as_ref()?.get(key)?.items().iter();
        let sizes = items.map(|it| u32::try_from(it.as_u64()?).ok().filter(|&it| it != 0));
        sizes.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    fn check_sizes(&self) -> Result<(), String> {
        let product =
            |sizes: [u32; 3]| sizes.iter().fold(1, |all: u64, &it| all.saturating_mul(it.into()));
        let declared =
            self.metadata.as_ref().and_then(|it| it.get(".max_flat_workgroup_size")?.as_u64());
        let (items, most) = (product(self.block), declared.unwrap_or(MAX_ITEMS).min(MAX_ITEMS));
        let required = self.sizes(".reqd_workgroup_size").filter(|it| *it != self.block);
        Err(if [self.grid, self.block, self.cluster].as_flattened().contains(&0) {
            "a grid, a block and a cluster are at least 1 along each axis".into()
        } else if let Some([x, y, z]) = required {
            format!("this kernel needs a block of {x},{y},{z}")
        } else if items > most {
            format!("a block of this kernel has at most {most} items, and this one has {items}")
        } else if product(self.cluster) > MAX_CLUSTER {
            format!("a cluster has at most {MAX_CLUSTER} workgroups")
        } else if (0..3).any(|at| !self.grid[at].is_multiple_of(self.cluster[at])) {
            let [x, y, z] = self.cluster;
            format!("the grid is not made of whole clusters of {x},{y},{z}")
        } else if (0..3).any(|at| self.grid[at].checked_mul(self.block[at]).is_none()) {
            "a grid has fewer than 2^32 items along each axis".into()
        } else {
            return Ok(());
        })
    }

    fn dimensions(&self) -> u16 {
        (1..3).rfind(|&at| self.grid[at] * self.block[at] > 1).map_or(1, |at| at as u16 + 1)
    }

    /// The HSA dispatch packet.
    fn packet(&self, private_size: u64, lds: u64, kernarg: u64) -> [u8; PACKET] {
        const KERNEL_DISPATCH: u16 = 2;
        let ([x, y, z], mut packet) = (self.block.map(|it| it as u16), [0; PACKET]);
        let [width, height, depth] = [0, 1, 2].map(|at| self.grid[at] * self.block[at]);
        packet[..10].copy_from_slice(
            [KERNEL_DISPATCH, self.dimensions(), x, y, z].map(u16::to_le_bytes).as_flattened(),
        );
        packet[12..32].copy_from_slice(
            [width, height, depth, private_size as u32, lds as u32]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        packet[40..48].copy_from_slice(&kernarg.to_le_bytes());
        packet
    }
}

/// One of `sizes`, if `name` is `prefix` and an axis.
fn along(name: &str, prefix: &str, sizes: [u32; 3]) -> Option<u64> {
    let axis = name.strip_prefix(prefix)?;
    Some(sizes[AXES.iter().position(|it| *it == axis)?].into())
}
