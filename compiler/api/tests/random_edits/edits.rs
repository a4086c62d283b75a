//! The edits: to the model, which keep the project correct, and to its text, which seldom do.

use clef_compiler::Goal;
use fastrand::Rng;

use crate::model::{Item, Kind, NUMBER_TYPES, PACKAGES, Project, pick};
use crate::render::Files;

/// Makes one edit, and names it.
pub fn change(project: &mut Project, rng: &mut Rng) -> &'static str {
    project.is_static &= rng.bool();
    let file = rng.usize(..project.files.len());
    let count = project.files[file].items.len();
    match rng.u32(..10) {
        0..6 if count > 0 => {
            let index = rng.usize(..count);
            let item = project.files[file].items.remove(index);
            change_item(project, item, (file, index), rng)
        }
        0..7 => {
            let item = project.new_item(rng);
            project.files[file].items.insert(rng.usize(..=count), item);
            "add an item"
        }
        7 | 8 => change_file(project, file, rng),
        _ => change_settings(project, rng),
    }
}

/// `item` has been taken out of its place.
fn change_item(project: &mut Project, mut item: Item, mut place: (usize, usize), rng: &mut Rng) -> &'static str {
    let edit =
        pick(rng, &["body", "body", "uses", "type", "arity", "private", "inline", "rename", "kind", "move", "remove"]);
    match edit {
        "body" => item.body = rng.u64(..),
        "uses" => item.uses = project.some_items(rng),
        "type" => item.number_type = pick(rng, &NUMBER_TYPES),
        "arity" => item.arity = item.arity % 6 + 1,
        "private" => item.is_private ^= true,
        "inline" => item.is_inline ^= true,
        "rename" => item.name = project.new_name(),
        "kind" => item.kind = Kind::random(rng),
        "move" => {
            let file = rng.usize(..project.files.len());
            place = (file, rng.usize(..=project.files[file].items.len()));
        }
        _ => return edit,
    }
    project.files[place.0].items.insert(place.1, item);
    edit
}

fn change_file(project: &mut Project, index: usize, rng: &mut Rng) -> &'static str {
    let edit = pick(
        rng,
        &["comment", "opens", "rename a file", "rename a module", "move a file", "add a file", "remove a file"],
    );
    let name = project.new_name();
    let file = &mut project.files[index];
    match edit {
        "comment" => file.comments = (file.comments + 1) % 4,
        "opens" => file.opens_others ^= true,
        "rename a file" => file.path = name,
        "rename a module" => file.module = name,
        "move a file" => {
            file.package = rng.usize(..PACKAGES);
            let other = rng.usize(..project.files.len());
            project.files.swap(index, other);
        }
        "add a file" => {
            let mut added = project.new_file(rng.usize(..PACKAGES), rng);
            added.items = vec![project.new_item(rng), project.new_item(rng)];
            project.files.insert(index, added);
        }
        _ if project.files.len() > 2 => drop(project.files.remove(index)),
        _ => {}
    }
    project.files.sort_by_key(|file| file.package);
    edit
}

fn change_settings(project: &mut Project, rng: &mut Rng) -> &'static str {
    let edit = pick(
        rng,
        &[
            "main", "core", "memory", "vectors", "start", "board", "--board", "--opt", "output", "stack", "region",
            "model",
        ],
    );
    let (board, options) = (&mut project.board, &mut project.options);
    match edit {
        "main" => project.main = rng.u64(..),
        "core" => board.core = pick(rng, &["CortexM0", "CortexM3", "CortexM4", "CortexM33"]),
        "memory" => (board.flash_origin, board.ram_size) = (rng.u32(..64) * 1024, rng.u32(8..64) * 1024),
        "vectors" => board.vectors = rng.u32(4..64),
        "start" => board.start = rng.u32(..),
        "board" => board.is_used ^= true,
        "--board" => {
            options.board = pick(rng, &[None, None, Some("qemu-m0"), Some("pico"), Some("host")]).map(str::to_owned)
        }
        "--opt" => options.goal = if options.goal == Goal::Size { Goal::Speed } else { Goal::Size },
        "output" => project.output += 1,
        "region" => project.region_size = rng.u32(8..256) * 8,
        "model" => project.is_static = true,
        _ => project.stack_size = rng.u32(32..256) * 8,
    }
    edit
}

/// Some of the files have been saved, and others not yet.
pub fn mix(old: &Files, new: &Files, rng: &mut Rng) -> Files {
    let mut files = old.clone();
    files.extend(new.clone().into_iter().filter(|_| rng.bool()));
    files
}

/// Slips of the keyboard in one file, or its loss. All of the text is ASCII.
pub fn damage(mut files: Files, rng: &mut Rng) -> Files {
    let path = rng.choice(files.keys()).expect("there are files").clone();
    let mut text = files.remove(&path).expect("the path is one of them");
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (line, offset) = (rng.usize(..lines.len()), rng.usize(..text.len()));
    match rng.u32(..8) {
        0 => return files,
        1 | 2 => {
            lines.remove(line);
            text = lines.concat();
        }
        3 => {
            lines.insert(rng.usize(..lines.len()), lines[line]);
            text = lines.concat();
        }
        4 | 5 => drop(text.remove(offset)),
        6 => text.insert(offset, pick(rng, &['(', '"', ' ', '\n', 'x', '.', '1'])),
        _ => text.truncate(offset),
    }
    files.insert(path, text);
    files
}
