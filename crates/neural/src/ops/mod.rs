//! The few operations that take nearly all the time.
//!
//! The networks are written once, on libtorch's tensors. Each operation here has a libtorch form,
//! which runs on any device, and a fused form for the processor, which is tested against it.

mod adam;
mod cells;
mod fused_adam;
mod gradient;
mod lstm_cell;
pub(crate) mod memory;
mod normaliser;
mod product;
mod rows;
pub(crate) mod softmax;
mod vector;

use std::sync::Once;

use chart::kernels::Isa;
use tch::{Device, Kind, Tensor};

pub(crate) use adam::{AdamStep, Change};
pub(crate) use cells::{Cells, Spans};
pub(crate) use gradient::{Form, Gradient};
pub(crate) use normaliser::Normaliser;
pub(crate) use product::Operand;

use crate::Error;

/// Where and how the networks run. The dense chart always runs on the processor.
#[derive(Clone, Copy, Debug)]
pub struct Backend(Choice);

#[derive(Clone, Copy, Debug)]
enum Choice {
    Fused(Isa),
    Torch(Device),
}

impl Backend {
    /// The processor, with our own kernels on rayon's threads.
    pub fn cpu() -> Self {
        Self::fused(Isa::best())
    }

    /// The GPU with this number.
    pub fn cuda(index: usize) -> Result<Self, Error> {
        match usize::try_from(tch::Cuda::device_count()).unwrap_or(0) {
            count if index < count => Ok(Self::torch(Device::Cuda(index))),
            count => Err(Error::NoGpu { index, count }),
        }
    }

    /// The processor, with libtorch's operations alone: the code that a GPU runs. It is slow.
    #[cfg(test)]
    pub(crate) fn libtorch_cpu() -> Self {
        Self::torch(Device::Cpu)
    }

    pub(crate) fn fused(isa: Isa) -> Self {
        prepare_process();
        Self(Choice::Fused(isa))
    }

    fn torch(device: Device) -> Self {
        prepare_process();
        Self(Choice::Torch(device))
    }

    pub(crate) fn device(self) -> Device {
        match self.0 {
            Choice::Fused(_) => Device::Cpu,
            Choice::Torch(device) => device,
        }
    }

    /// The instructions for the work that stays on the processor.
    pub(crate) fn isa(self) -> Isa {
        match self.0 {
            Choice::Fused(isa) => isa,
            Choice::Torch(_) => Isa::best(),
        }
    }

    pub(crate) fn empty(self, shape: &[i64]) -> Tensor {
        let tensor = Tensor::empty(shape, (Kind::Float, self.device()));
        if shape.iter().product::<i64>() as usize * size_of::<f32>() >= memory::HUGE_PAGE {
            memory::prefer_huge_pages(&tensor);
        }
        tensor
    }

    pub(crate) fn zeros(self, shape: &[i64]) -> Tensor {
        self.empty(shape).zero_()
    }

    pub(crate) fn tensor<T: tch::kind::Element>(self, values: &[T]) -> Tensor {
        self.upload(Tensor::from_slice(values))
    }

    /// A plain `to` would also wait for all the work that a GPU has been given.
    pub(crate) fn upload(self, tensor: Tensor) -> Tensor {
        match self.device() {
            Device::Cpu => tensor,
            device => tensor.to_device_(device, tensor.kind(), true, false),
        }
    }

    /// Runs two pieces of work that are all on the device. A GPU has one queue for both, and keeps
    /// a workspace for each thread that asks it for a product.
    pub(crate) fn join<A: Send, B: Send>(
        self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        match self.0 {
            Choice::Fused(_) => rayon::join(first, second),
            Choice::Torch(_) => (first(), second()),
        }
    }
}

/// rayon does all the threading: a second pool, libtorch's, would fight it for the cores.
fn prepare_process() {
    static ONCE: Once = Once::new();
    ONCE.call_once(memory::keep_freed_memory);
    tch::set_num_threads(1);
    rayon::broadcast(|_| tch::set_num_threads(1));
}
