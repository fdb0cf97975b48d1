//! A plugin for qemu 7 and 8 that counts the instructions which a program runs from memory that no file
//! backs. In `isogfx`, those are the generated code. It prints the count as the program ends.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One of qemu's translated blocks, or an instruction of one.
type Opaque = *const c_void;

unsafe extern "C" {
    fn qemu_plugin_register_vcpu_tb_trans_cb(id: u64, callback: extern "C" fn(u64, Opaque));
    fn qemu_plugin_register_vcpu_tb_exec_cb(
        block: Opaque,
        callback: extern "C" fn(c_uint, usize),
        flags: c_int,
        data: usize,
    );
    fn qemu_plugin_register_atexit_cb(id: u64, callback: extern "C" fn(u64, usize), data: usize);
    fn qemu_plugin_tb_n_insns(block: Opaque) -> usize;
    fn qemu_plugin_tb_get_insn(block: Opaque, index: usize) -> Opaque;
    fn qemu_plugin_insn_haddr(instruction: Opaque) -> usize;
}

const PAGE_BYTES: usize = 4096;

static COUNT: AtomicUsize = AtomicUsize::new(0);

#[unsafe(export_name = "qemu_plugin_version")]
static VERSION: c_int = 1;

#[unsafe(no_mangle)]
extern "C" fn qemu_plugin_install(id: u64, _: Opaque, _: c_int, _: Opaque) -> c_int {
    // SAFETY: the callbacks have the signatures that qemu gives them.
    unsafe {
        qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
        qemu_plugin_register_atexit_cb(id, ended, 0);
    }
    0
}

extern "C" fn translated(_: u64, block: Opaque) {
    static PAGES: Mutex<BTreeMap<usize, bool>> = Mutex::new(BTreeMap::new());
    // SAFETY: qemu lends the block for this call, and none is empty.
    unsafe {
        let address = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0));
        let mut pages = PAGES.lock().unwrap();
        let page = pages.entry(address / PAGE_BYTES);
        if *page.or_insert_with(|| is_anonymous(address)) {
            qemu_plugin_register_vcpu_tb_exec_cb(block, ran, 0, qemu_plugin_tb_n_insns(block));
        }
    }
}

fn is_anonymous(address: usize) -> bool {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().any(|line| {
        let mut bounds = line.split(['-', ' ']);
        let mut bound = || usize::from_str_radix(bounds.next().unwrap(), 16).unwrap();
        (bound()..bound()).contains(&address) && !line.contains('/')
    })
}

extern "C" fn ran(_: c_uint, instructions: usize) {
    COUNT.fetch_add(instructions, Relaxed);
}

extern "C" fn ended(_: u64, _: usize) {
    println!("generated instructions: {}", COUNT.load(Relaxed));
}
