//! Safetensors files of named tensors, each with a note and a checksum.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors, View};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use crate::Error;
use crate::ops::memory::floats;

/// One key holds everything, since several would be written in no fixed order.
const KEY: &str = "pcfg";
/// The bytes that give the header's length.
const PREFIX: usize = 8;

#[derive(Serialize, Deserialize)]
struct Header {
    /// The CRC-32 of each tensor's bytes. The format itself would not notice a changed one.
    checksums: std::collections::BTreeMap<String, u32>,
    note: serde_json::Value,
}

/// A tensor as the format sees it. Its bytes can be had if it is contiguous and in main memory.
struct Stored<'a> {
    tensor: &'a Tensor,
    shape: Vec<usize>,
}

fn element_type(tensor: &Tensor) -> Dtype {
    if tensor.kind() == Kind::Int64 {
        Dtype::I64
    } else {
        Dtype::F32
    }
}

impl<'a> Stored<'a> {
    fn new(tensor: &'a Tensor) -> Self {
        Self {
            tensor,
            shape: tensor
                .size()
                .into_iter()
                .map(|size| size as usize)
                .collect(),
        }
    }
}

impl View for Stored<'_> {
    fn dtype(&self) -> Dtype {
        element_type(self.tensor)
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        if self.dtype() == Dtype::F32 {
            return pulp::bytemuck::cast_slice(floats(self.tensor)).into();
        }
        let mut bytes = vec![0; self.data_len()];
        self.tensor.copy_data_u8(&mut bytes, self.tensor.numel());
        bytes.into()
    }

    fn data_len(&self) -> usize {
        self.tensor.numel() * self.tensor.kind().elt_size_in_bytes()
    }
}

/// The bytes of a file with these tensors and this note.
pub(crate) fn serialise(tensors: &[(String, Tensor)], note: &impl Serialize) -> Vec<u8> {
    let on_host = |(_, tensor): &(String, Tensor)| tensor.to(Device::Cpu).contiguous();
    let on_host: Vec<Tensor> = tensors.iter().map(on_host).collect();
    let names = tensors.iter().map(|(name, _)| name);
    let views = || names.clone().zip(on_host.iter().map(Stored::new));
    let checksums = views()
        .map(|(name, view)| (name.clone(), crc32fast::hash(&view.data())))
        .collect();
    let header = serde_json::json!(Header {
        checksums,
        note: serde_json::json!(note)
    });
    let metadata = HashMap::from([(KEY.to_owned(), header.to_string())]);
    safetensors::serialize(views(), Some(metadata)).expect("the views have their stated sizes")
}

pub(crate) struct TensorFile {
    path: PathBuf,
    bytes: Vec<u8>,
    /// Where the tensors' bytes begin.
    start: usize,
    metadata: Metadata,
    header: Header,
}

impl TensorFile {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = fs::read(path).map_err(Error::io("read", path))?;
        let (length, metadata) =
            SafeTensors::read_metadata(&bytes).map_err(|error| Error::damaged(path, error))?;
        let header = metadata
            .metadata()
            .as_ref()
            .and_then(|notes| notes.get(KEY));
        let header = header.ok_or_else(|| Error::damaged(path, "pcfg did not write it"))?;
        let header = serde_json::from_str(header).map_err(|error| Error::damaged(path, error))?;
        Ok(Self {
            path: path.into(),
            bytes,
            start: PREFIX + length,
            metadata,
            header,
        })
    }

    pub fn note<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(&self.header.note).map_err(|error| Error::damaged(&self.path, error))
    }

    /// Copies the tensor of this name, which must have `target`'s shape and type.
    pub fn read_into(&self, name: &str, target: &mut Tensor) -> Result<(), Error> {
        let damaged = |problem| Error::damaged(&self.path, format!("`{name}` {problem}"));
        let info = self
            .metadata
            .info(name)
            .ok_or_else(|| damaged("is missing"))?;
        if info.dtype != element_type(target) || info.shape != Stored::new(target).shape {
            return Err(damaged(
                "does not have the size that the settings and the vocabulary give",
            ));
        }
        let bytes = &self.bytes[self.start..][info.data_offsets.0..info.data_offsets.1];
        if self.header.checksums.get(name) != Some(&crc32fast::hash(bytes)) {
            return Err(damaged("fails its checksum"));
        }
        target.copy_(&Tensor::from_data_size(
            bytes,
            &target.size(),
            target.kind(),
        ));
        Ok(())
    }
}
