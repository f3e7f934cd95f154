//! `wmma`, with the elements spread over the lanes, and memory accessed, as ptxas does it for an H100.

use super::access::{Address, Order};
use super::lowering::Lowering;
use super::matrix::{Shape, per_lane};
use super::operands::narrow;
use crate::sim::lanes::{LANES, Lanewise, Reg, Value, ternary};
use crate::sim::program::{Action, Common, Form, Space};
use crate::sim::ptx::Type;
use crate::sim::tensor::{QUAD, SIDE};

const SHAPES: [Shape; 6] = [[16, 16, 16], [32, 8, 16], [8, 32, 16], [16, 16, 8], [8, 8, 4], [8, 8, 32]];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Left,
    Right,
    Sums,
}

/// A fragment, as blocks of the kind that `tensor` describes.
struct Tile {
    ty: Type,
    /// Its lines are the rows of its matrix, not the columns.
    has_rows: bool,
    lines: usize,
    /// The elements of a line, and those that a lane holds of each block.
    length: usize,
    each: usize,
    /// For each block in the order of the registers, its first line and the place in that.
    blocks: Vec<(usize, usize)>,
}

impl Tile {
    fn new(role: Role, [m, n, k]: Shape, ty: Type) -> Option<Self> {
        // A flat product is computed as its transpose.
        let (has_rows, lines, length, each) = match role {
            Role::Left => (true, m, k, per_lane(ty)),
            Role::Right => (false, n, k, per_lane(ty)),
            Role::Sums if m < n => (false, n, m, 2),
            Role::Sums => (true, m, n, 2),
        };
        // The factor that gives the sums their lines comes in pairs of blocks, one below the other.
        let pairs = if role == Role::Sums || has_rows == (m >= n) { lines.min(2 * SIDE) } else { SIDE };
        let mut blocks = Vec::new();
        for top in (0..lines).step_by(pairs) {
            for along in (0..length).step_by(QUAD * each) {
                blocks.extend((top..top + pairs).step_by(SIDE).map(|line| (line, along)));
            }
        }
        length.is_multiple_of(QUAD * each).then_some(Self { ty, has_rows, lines, length, each, blocks })
    }

    fn rows_per_block(&self) -> usize {
        (self.each * self.ty.bits as usize).div_ceil(32)
    }

    /// The rows of the blocks that start at a line.
    fn rows_at(&self, rows: &[Reg], line: usize) -> Vec<Reg> {
        let blocks = rows.chunks(self.rows_per_block()).zip(&self.blocks);
        blocks.filter(|(_, block)| block.0 == line).flat_map(|(rows, _)| rows).copied().collect()
    }
}

/// A tile's place in memory.
struct Stored<'a> {
    tile: &'a Tile,
    start: Address,
    /// In elements.
    stride: Value,
    /// The elements of a line are neighbours.
    is_along: bool,
}

impl Lowering<'_, '_> {
    pub fn wmma(&mut self) -> Option<()> {
        self.begin_matrix()?;
        let shape = self.shape().filter(|shape| SHAPES.contains(shape))?;
        let by_rows = self.modifiers.one_of(&["row", "col"])? == "row";
        let action = match self.modifiers.one_of(&["load", "store", "mma"])? {
            "mma" => return self.multiply_tiles(shape),
            "load" => Action::Load,
            _ => Action::Store,
        };
        let role = match self.modifiers.one_of(&["a", "b", "c", "d"])? {
            "a" => Role::Left,
            "b" => Role::Right,
            _ => Role::Sums,
        };
        let ty = self.modifiers.ty(0).or_else(|| self.factor_type())?;
        let tile = &Tile::new(role, shape, ty)?;
        let is_along = by_rows == tile.has_rows;
        let stride = match self.operands.len() {
            2 => self.constant(if is_along { tile.length } else { tile.lines } as u64),
            _ => self.source(2, Type::U32)?,
        };
        let stored = Stored { tile, start: self.address((action == Action::Load).into())?, stride, is_along };
        if action == Action::Store {
            let mut rows = self.tile_rows(1, tile)?;
            self.move_blocks(action, &stored, &mut rows)?;
        } else {
            let has_lines = role != Role::Sums && (ty.bits == 16 || ty.bits < 16 && is_along);
            let rows = if has_lines && stored.start.space == Space::Shared {
                self.load_lines(&stored)?
            } else {
                let mut rows = self.fresh_rows(tile.blocks.len() * tile.rows_per_block());
                self.move_blocks(action, &stored, &mut rows).map(|()| rows)?
            };
            self.set_fragment(&rows, ty)?;
        }
        self.converge();
        Some(())
    }

    /// A factor of `f16` may repeat its rows.
    fn tile_rows(&mut self, operand: usize, tile: &Tile) -> Option<Vec<Reg>> {
        Some(self.fragment(operand, tile.ty)?.get(..tile.blocks.len() * tile.rows_per_block())?.to_vec())
    }

    /// The address of an element for each lane, which `place` gives as its number of strides and of further elements.
    fn locate(&mut self, stored: &Stored, place: impl Fn(usize) -> (usize, usize)) -> Address {
        let (places, bits) = (std::array::from_fn::<_, LANES, _>(place), u64::from(stored.tile.ty.bits));
        let lane = narrow(self.linker.common(Common::Lane));
        let base =
            self.derive(Form::Other, locator(places, bits), Type::U64, &[stored.start.base, stored.stride, lane]);
        Address { base, ..stored.start }
    }

    /// Loads a factor as `ldmatrix` does.
    fn load_lines(&mut self, stored: &Stored) -> Option<Vec<Reg>> {
        let mut rows = Vec::new();
        for blocks in stored.tile.blocks.chunks(if stored.tile.ty.bits == 16 { 4 } else { 2 }) {
            let lines = self.locate(stored, |lane| {
                let (line, along) = blocks[lane / SIDE % blocks.len()];
                if stored.is_along { (line + lane % SIDE, along) } else { (along + lane % SIDE, line) }
            });
            rows.extend(self.load_blocks(&lines, blocks.len(), !stored.is_along)?);
        }
        Some(rows)
    }

    /// Loads or stores with plain accesses. A load may replace `rows` by others.
    fn move_blocks(&mut self, action: Action, stored: &Stored, rows: &mut [Reg]) -> Option<()> {
        let Tile { ty, each, .. } = *stored.tile;
        for (rows, &(line, along)) in rows.chunks_mut(stored.tile.rows_per_block()).zip(&stored.tile.blocks) {
            if stored.is_along || ty.bits == 16 {
                let (major, minor) = if stored.is_along { (line, along) } else { (along, line) };
                let address = self.locate(stored, |lane| (major + lane / QUAD, minor + lane % QUAD * each));
                if !stored.is_along && action == Action::Store {
                    rows[0] = self.transposed(rows[0]);
                }
                self.move_rows(action, &address, ty.with_bits(ty.bits.max(32)), rows)?;
                if !stored.is_along && action == Action::Load {
                    rows[0] = self.transposed(rows[0]);
                }
                continue;
            }
            (ty.bits >= 32 || ty.bits == 8 && action == Action::Load).then_some(())?;
            let parts = if ty.bits == 8 { self.fresh_rows(each) } else { rows.to_vec() };
            for (element, part) in parts.chunks(parts.len() / each).enumerate() {
                let address = self.locate(stored, |lane| (along + lane % QUAD * each + element, line + lane / QUAD));
                self.move_rows(action, &address, ty, part)?;
            }
            if ty.bits == 8 {
                rows[0] = self.joined(&Vec::from_iter(parts.into_iter().map(narrow)), ty.bits);
            }
        }
        Some(())
    }

    fn move_rows(&mut self, action: Action, address: &Address, ty: Type, rows: &[Reg]) -> Option<()> {
        let count = if ty.is_wide() { rows.len() / 2 } else { rows.len() };
        self.load_or_store(action, (address, Order::default()), (ty, count), rows)
    }

    fn multiply_tiles(&mut self, shape: Shape) -> Option<()> {
        self.modifiers.one_of(&["row", "col"]);
        let mut product = self.product()?;
        let tile = |role, ty| Tile::new(role, shape, ty);
        let (left, right) = (tile(Role::Left, product.factors[0])?, tile(Role::Right, product.factors[1])?);
        let sums = tile(Role::Sums, product.addend)?;
        let mut factors = [(self.tile_rows(1, &left)?, left), (self.tile_rows(2, &right)?, right)];
        if !sums.has_rows {
            factors.reverse();
            product.factors.reverse();
        }
        // TensorFloat-32 takes two steps, and rounds after each.
        let at_once = if product.factors[0].bits == 32 { 1 } else { 2 };
        let mut results = Vec::new();
        for (rows, &(line, along)) in self.tile_rows(3, &sums)?.chunks(sums.rows_per_block()).zip(&sums.blocks) {
            let [left, right] = [(0, line), (1, along)].map(|(side, at)| factors[side].1.rows_at(&factors[side].0, at));
            results.extend(self.add_products(product, [&left, &right], rows, at_once));
        }
        self.set_fragment(&results, product.result)
    }
}

fn locator(places: [(usize, usize); LANES], bits: u64) -> Lanewise {
    ternary(move |base: u64, stride: u32, lane: u32| {
        let (strides, rest) = places[lane as usize % LANES];
        base.wrapping_add((strides as u64 * u64::from(stride) + rest as u64) * bits / 8)
    })
}
