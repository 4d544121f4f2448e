//! What only a card can show.

use std::sync::{Arc, Mutex};

use cuflow::{BlockType, Dtype, KernelCode, Memory, Options, Stage, Stream, each_batch};
use cuflow_device::Ring;
use cuflow_reference::Step;

use crate::faults::ledger::ledger;
use crate::support::rig::{Rig, noise, options};
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    let gpu = &[Target::Gpu];
    suite.on(gpu, "every_block_has_its_own_non_blocking_stream", &[], streams_are_non_blocking);
    suite.on(gpu, "one_copy_crosses_the_seams_of_both_rings", &[], one_copy_crosses_both_seams);
    suite.on(gpu, "a_register_heavy_kernel_launches", &[], register_heavy_kernel_launches);
    suite.alone(
        &[Target::Gpu, Target::CheckedGpu],
        "a_kernel_fault_names_its_block",
        kernel_fault_names_its_block,
    );
}

fn streams_are_non_blocking(target: Target) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let mut rig = Rig::new();
    let notes = seen.clone();
    rig.registry.add(BlockType::new("inspect", "", move |builder| {
        let (notes, asked) = (notes.clone(), builder.get::<i64>("priority")?);
        builder.push(Stage::device(vec![builder.input(0).clone()], move |setup| {
            let stream = setup.stream();
            notes.lock().unwrap().push((asked, stream.is_non_blocking()?, stream.priority()?));
            Ok(each_batch(|work| work.copy(0, 0)))
        }))
    }));
    let mut probe = rig.source(noise(&mut fastrand::Rng::with_seed(1), 1000, true), None);
    for priority in [0, 1, 2] {
        let (next, block) = rig.block("inspect", &[&probe], probe.wave.clone(), 0.0);
        block.set("priority", priority);
        probe = next;
    }
    rig.sink(&probe);
    rig.verify(&target.device(0), &Options::default());
    // Blocks are made side by side, in no order.
    seen.lock().unwrap().sort();
    assert_eq!(*seen.lock().unwrap(), [(0, true, 0), (1, true, 1), (2, true, 2)]);
}

fn one_copy_crosses_both_seams(target: Target) {
    let device = target.device(0);
    let ring = |memory, bytes| Ring::new(&device, "seam", memory, bytes).unwrap();
    let (from, card, back) = (
        ring(Memory::Pinned, 3 << 20),
        ring(Memory::Device, 4 << 20),
        ring(Memory::Pinned, 5 << 20),
    );
    let len = 2 << 20;
    let across = |ring: &Ring, before: u64| {
        ring.capacity() as u64 - before..ring.capacity() as u64 - before + len
    };
    let mut bytes = vec![0; len as usize];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let stream = Stream::new(&device, "seam", 0).unwrap();
    // SAFETY: the host touches the rings only while the stream is empty.
    let (head, tail) = unsafe {
        from.window(across(&from, 1001)).as_host_mut().copy_from_slice(&bytes);
        stream.copy(card.window(across(&card, 70_007)), from.window(across(&from, 1001))).unwrap();
        stream.copy(back.window(across(&back, 13)), card.window(across(&card, 70_007))).unwrap();
        stream.synchronize().unwrap();
        (back.window(across(&back, 13)).as_host(), back.window(0..len - 13).as_host())
    };
    assert!(head == bytes && tail == &bytes[13..]);
    // What went past the card's seam must be at the start of its ring.
    assert!(stream.download::<u8>(card.window(0..len - 70_007)).unwrap() == bytes[70_007..]);
}

/// A float32 block whose kernel is `body`, run once for each sample `i`.
fn kernel_block(name: &'static str, body: &'static str) -> BlockType {
    BlockType::new(name, "", move |builder| {
        builder.expect(0, &[Dtype::Float32])?;
        builder.push(Stage::device(vec![builder.input(0).clone()], move |setup| {
            let code = KernelCode::default().line(format!(
                "extern \"C\" __global__ void {name}(const float* in, float* out, int64 count) {{
                    const int64 i = (int64)blockIdx.x * blockDim.x + threadIdx.x;
                    if (i < count) {{ {body} }}
                }}"
            ));
            let kernel = setup.compile(name, &code)?;
            Ok(each_batch(move |work| {
                let (shape, count) = (kernel.shape_for(work.items()), work.items() as i64);
                // SAFETY: these are its parameters. The one that faults does so on purpose.
                Ok(unsafe {
                    work.stream().launch(
                        &kernel,
                        shape,
                        &[&work.device_input(0), &work.device_output(0), &count],
                    )
                }?)
            }))
        }))
    })
}

fn through(block: BlockType) -> Rig {
    let (mut rig, name) = (Rig::new(), block.name.clone());
    rig.registry.add(block);
    let source = rig.source(noise(&mut fastrand::Rng::with_seed(1), 100_000, true), None);
    let before = rig.step(&source, &Step::Scale(vec![1.0.into()]));
    let middle = rig.block(&name, &[&before], before.wave.clone(), 0.0).0;
    let after = rig.step(&middle, &Step::Scale(vec![1.0.into()]));
    rig.sink(&after);
    rig
}

fn register_heavy_kernel_launches(target: Target) {
    // 200 values live at once, so a block of 1024 threads could not have the registers.
    let body = "float v[200];
        _Pragma(\"unroll\") for (int k = 0; k < 200; ++k) v[k] = in[(i + k) % count];
        for (int64 round = 0; round < count / 1000000000; ++round) {
            _Pragma(\"unroll\") for (int k = 0; k < 200; ++k) v[k] = v[k] * v[(k + 1) % 200] + 1;
        }
        out[i] = v[0];";
    through(kernel_block("heavy", body)).verify(&target.device(0), &Options::default());
}

fn kernel_fault_names_its_block(target: Target) {
    let (device, books) = ledger(&target.device(0), None);
    let rig = through(kernel_block("wild", "*(float*)8 = in[i];"));
    let error = format!("{:#}", rig.run(&device, &options(Some(1000), 2)).unwrap_err());
    assert!(error.contains("kernel faulted") && error.contains("must restart"), "{error}");
    assert_eq!(books.lock().unwrap().breaches(), [""; 0]);
    match target {
        Target::CheckedGpu => assert!(error.contains("`wild` of `b3`"), "{error}"),
        _ => assert!(error.contains("in flight") && error.contains("`b3`"), "{error}"),
    }
}
