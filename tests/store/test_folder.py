"""The store keeps whole, checked files, laid out as docs/formats.md says."""

import hashlib
import os
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import msgpack
import pytest

from ptxc.store import (
    WHOLE,
    Entry,
    KernelRecord,
    Manifest,
    Store,
    StoreError,
    default_store,
    upkeep,
)

CODE = b"\x7fELF code"
ENTRY = Entry("a" * 64, "gfx942:xnack-", (0, 9999))
OTHER = Entry("b" * 64, "gfx1100", (80, 89))


def manifest(entry):
    kernels = (KernelRecord("k", parameters=((0, 8),)),)
    return Manifest(entry.key, "a.so#1", "c", entry.target, ("gfx942",), (), 89, kernels=kernels)


def files(store):
    return {path for path in store.path.rglob("*") if path.is_file()}


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store")
    store.write(ENTRY, WHOLE, manifest(ENTRY), CODE)
    store.write(OTHER, WHOLE, manifest(OTHER), CODE + b"2")
    return store


def test_the_layout_is_the_documented_one(store):
    data = (store.path / f"modules/{'a' * 64}/gfx942_xnack-.cc0-9999/whole.manifest").read_bytes()
    version, digest, body = msgpack.unpackb(data)
    assert (version, digest) == (1, hashlib.sha256(data[36:]).digest())
    assert body["kernels"][0]["parameters"] == [[0, 8]]
    assert body["object"] == hashlib.sha256(CODE).hexdigest()
    assert (store.path / f"objects/{body['object']}.hsaco").read_bytes() == CODE
    assert (store.path / "format").read_text() == "ptxc store 1\n"
    assert store.entries() == [ENTRY, OTHER]


def test_the_default_follows_the_environment(monkeypatch):
    monkeypatch.setenv("PTXC_STORE", "/chosen")
    monkeypatch.setenv("XDG_DATA_HOME", "/data")
    monkeypatch.setenv("HOME", "/home/user")
    assert default_store() == Path("/chosen")
    monkeypatch.setenv("PTXC_STORE", "")
    assert default_store() == Path("/data/ptxc/store")
    monkeypatch.setenv("XDG_DATA_HOME", "relative")
    assert default_store() == Path("/home/user/.local/share/ptxc/store")


def test_every_changed_byte_is_detected(store):
    sound = store.load(ENTRY, WHOLE)
    for path in (store.manifest_path(ENTRY, WHOLE), store.object_path(sound.object)):
        data = path.read_bytes()
        for index in range(len(data)):
            path.write_bytes(data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :])
            assert store.load(ENTRY, WHOLE) is None
        path.write_bytes(data)
    assert store.load(ENTRY, WHOLE) == sound


def test_a_manifest_in_the_wrong_folder_is_damage(store):
    shutil.copy(store.manifest_path(OTHER, WHOLE), store.manifest_path(ENTRY, WHOLE))
    assert [bool(each.damage) for each in upkeep.survey(store, True)] == [True, False]


def test_keys_from_a_later_release_are_skipped(store):
    path = store.manifest_path(ENTRY, WHOLE)
    sound = store.load(ENTRY, WHOLE)
    body = msgpack.packb(msgpack.unpackb(path.read_bytes())[2] | {"later": [1]})
    path.write_bytes(b"\x93\x01\xc4\x20" + hashlib.sha256(body).digest() + body)
    assert store.load(ENTRY, WHOLE) == sound


def test_a_newer_format_is_refused(store):
    (store.path / "format").write_text("ptxc store 2\n")
    with pytest.raises(StoreError, match="format 2, which is newer"):
        Store(store.path)


@pytest.mark.parametrize(("umask", "mode"), [(0o002, 0o664), (0o077, 0o600)])
def test_files_honour_the_umask(tmp_path, umask, mode):
    earlier = os.umask(umask)
    try:
        store = Store(tmp_path / "new")
        store.write(ENTRY, WHOLE, manifest(ENTRY), CODE)
    finally:
        os.umask(earlier)
    assert {path.stat().st_mode & 0o777 for path in files(store)} == {mode}
    assert (store.path / ENTRY.folder).stat().st_mode & 0o777 == 0o777 & ~umask


@pytest.mark.parametrize("failing", [1, 2])
def test_a_full_disk_keeps_the_earlier_entry(store, monkeypatch, failing):
    calls = []

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) == failing:
            raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(StoreError, match="No space left"):
        store.write(ENTRY, WHOLE, replace(manifest(ENTRY), compiler="new"), b"new code")
    assert store.code(store.load(ENTRY, WHOLE)) == CODE
    assert not list((store.path / "tmp").iterdir())


def test_prune_keeps_what_is_used_and_what_is_not_its_own(store):
    (store.path / "objects/mine.hsaco").write_text("mine")
    (store.path / "tmp/notes").write_text("mine")
    (store.path / "tmp/1.unfinished").write_text("left by a killed run")
    before = files(store)
    planned = upkeep.prune(store, {ENTRY.key}, dry_run=True)
    assert files(store) == before
    assert upkeep.prune(store, {ENTRY.key}, dry_run=False) == planned
    assert len(before - files(store)) == planned.files == 3
    assert store.entries() == [ENTRY]
    assert store.load(ENTRY, WHOLE)


def test_prune_keeps_an_object_that_two_entries_share(store):
    store.write(OTHER, WHOLE, manifest(OTHER), CODE)
    upkeep.prune(store, {OTHER.key}, dry_run=False)
    assert store.code(store.load(OTHER, WHOLE)) == CODE


def test_prune_takes_nothing_from_a_writer_or_a_reader(store):
    done = threading.Event()
    damage = []

    def churn():
        while not done.is_set():
            upkeep.prune(Store(store.path), {ENTRY.key}, dry_run=False)
            damage.extend(each for each in upkeep.survey(store, True) if each.damage)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        for number in range(25):
            store.write(OTHER, WHOLE, manifest(OTHER), b"other %d" % number)
            store.write(ENTRY, WHOLE, manifest(ENTRY), b"code %d" % number)
            assert store.code(store.read(ENTRY, WHOLE)) == b"code %d" % number
    finally:
        done.set()
        thread.join()
    assert not damage


def test_a_copy_has_the_sound_entries_and_the_capability(store, tmp_path):
    store.record_cc(75)
    store.object_path(store.read(OTHER, WHOLE).object).write_bytes(b"damaged")
    store.copy_to(tmp_path / "copy")
    copy = Store(tmp_path / "copy")
    assert (copy.entries(), copy.cc) == ([ENTRY], 75)
    assert copy.load(ENTRY, WHOLE) == store.load(ENTRY, WHOLE)
