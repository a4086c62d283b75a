// Boots a UF2 from reset, through the RP2040's boot ROM, and prints what happened as JSON.
// Usage: node boot.js ROM UF2 MILLISECONDS [STIMULI]
// STIMULI is a JSON list of { at, byte } for the UART and { at, pin, isHigh }, in the order of their milliseconds.

import { readFileSync } from "node:fs";
import { argv, stdout } from "node:process";
import { BasePeripheral, GPIOPinState, Simulator } from "rp2040js";
import { attachDevices } from "./devices.js";

/** @typedef {import("rp2040js").RP2040} RP2040 */

const FLASH = 0x1000_0000;
const RAM = 0x2000_0000;
const LED = 25;

/** The flash chip as the ROM sees it through the SSI, a byte at a time. It knows the read command alone. */
class SerialFlash extends BasePeripheral {
  static RECEIVE_LEVEL = 0x24;
  static STATUS = 0x28;
  static DATA = 0x60;
  /** @type {number[]} */ command = [];
  /** @type {number[]} */ replies = [];

  /** @param {number} offset */
  readUint32(offset) {
    if (offset === SerialFlash.RECEIVE_LEVEL) return this.replies.length;
    if (offset === SerialFlash.STATUS) return 0b0110 | (this.replies.length > 0 ? 0b1000 : 0);
    return offset === SerialFlash.DATA ? (this.replies.shift() ?? 0) : 0;
  }

  /** @param {number} offset @param {number} value */
  writeUint32(offset, value) {
    if (offset !== SerialFlash.DATA) return;
    const position = this.command.push(value & 0xff) - 5;
    const [opcode, high, middle, low] = this.command;
    const isData = opcode === 0x03 && position >= 0;
    this.replies.push(isData ? this.rp2040.flash[((high << 16) | (middle << 8) | low) + position] : 0);
  }
}

class Quiet extends BasePeripheral {
  readUint32() {
    return 0;
  }
}

/** Adds what the ROM and start-up need, and rp2040js lacks. @param {RP2040} chip */
function complete(chip) {
  const flash = new SerialFlash(chip, "SSI");
  const qspiPins = new Quiet(chip, "IO_QSPI");
  qspiPins.writeUint32 = (offset, value) => {
    const releasesChipSelect = offset === 0x0c && ((value >> 8) & 3) !== 2;
    if (releasesChipSelect) flash.command = [];
  };
  chip.peripherals[0x18000] = flash;
  chip.peripherals[0x40018] = qspiPins;
  chip.peripherals[0x40064] = new Quiet(chip, "CHIP_RESET");
  // rp2040js lacks the timer's DBGPAUSE register, which only matters under a debugger.
  const timer = chip.peripherals[0x40054];
  const writeTimer = timer.writeUint32.bind(timer);
  timer.writeUint32 = (offset, value) => (offset === 0x2c ? undefined : writeTimer(offset, value));
  // It lacks the I2C's IC_SDA_HOLD too.
  const writeI2c = chip.i2c[0].writeUint32.bind(chip.i2c[0]);
  chip.i2c[0].writeUint32 = (offset, value) => (offset === 0x7c ? undefined : writeI2c(offset, value));
  // The BOOTSEL button is not pressed.
  const readSio = chip.sio.readUint32.bind(chip.sio);
  chip.sio.readUint32 = (offset) => (offset === 8 ? 2 : readSio(offset));
  // A masked interrupt ends a sleep. rp2040js would also run its handler, which the core does not.
  const { core } = chip;
  const takeInterrupt = core.checkForInterrupts.bind(core);
  core.checkForInterrupts = () =>
    core.waiting && core.PM ? (core.pendingInterrupts & core.enabledInterrupts) !== 0 : takeInterrupt();
}

/** @param {RP2040} chip @param {Buffer} file */
function loadUf2(chip, file) {
  for (let block = 0; block < file.length; block += 512) {
    const payload = file.subarray(block + 32, block + 32 + file.readUInt32LE(block + 16));
    chip.flash.set(payload, file.readUInt32LE(block + 12) - FLASH);
  }
}

const [romPath, uf2Path, milliseconds, stimuliJson = "[]"] = argv.slice(2);
const { rp2040: chip, clock } = new Simulator();
chip.loadBootrom(new Uint32Array(Uint8Array.from(readFileSync(romPath)).buffer));
complete(chip);
loadUf2(chip, readFileSync(uf2Path));
chip.sram.fill(0xa5);

const seen = {
  reachedProgram: false,
  isAsleep: false,
  uart: "",
  /** @type {{ isHigh: boolean, milliseconds: number }[]} */ led: [],
  /** @type {string[]} */ complaints: [],
  ...attachDevices(chip),
};
/** The emulator only logs a bad access or instruction. @param {string} part @param {string} message */
const complain = (part, message) => {
  if (seen.reachedProgram && seen.complaints.length < 20) seen.complaints.push(`${part}: ${message}`);
};
chip.logger = { debug() {}, info() {}, warn: complain, error: complain };
// rp2040js takes an undefined instruction for a breakpoint, and the core for a HardFault.
chip.onBreak = (/** @type {number} */ code) => {
  const isUndefined = chip.readUint16(chip.core.PC - 2) >> 8 === 0xde;
  if (!isUndefined) return complain("core", `breakpoint ${code}`);
  chip.core.PC -= 2;
  chip.core.exceptionEntry(3);
};
chip.uart[0].onByte = (/** @type {number} */ byte) => (seen.uart += String.fromCharCode(byte));
chip.gpio[LED].addListener((state) => {
  if (state === GPIOPinState.High || state === GPIOPinState.Low) {
    seen.led.push({ isHigh: state === GPIOPinState.High, milliseconds: clock.nanos / 1e6 });
  }
});

// Instructions take far longer here than on the chip, so that a second of busy waiting is quick to emulate.
const NANOSECONDS_PER_CYCLE = 200;

/** @param {number} end in milliseconds */
function runUntil(end) {
  while (clock.nanos < end * 1e6) {
    seen.reachedProgram ||= chip.core.PC >= FLASH && chip.core.PC < RAM;
    if (chip.core.waiting && chip.core.checkForInterrupts()) chip.core.waiting = false;
    const sleep = () => Math.min(clock.nanosToNextAlarm || Infinity, end * 1e6 - clock.nanos);
    clock.tick(chip.core.waiting ? sleep() : chip.core.executeInstruction() * NANOSECONDS_PER_CYCLE);
  }
}

for (const { at, byte, pin, isHigh } of JSON.parse(stimuliJson)) {
  runUntil(at);
  if (byte === undefined) chip.gpio[pin].setInputValue(isHigh);
  else chip.uart[0].feedByte(byte);
}
runUntil(Number(milliseconds));
seen.isAsleep = chip.core.waiting;

const pinFunctions = [0, 1].map((pin) => chip.gpio[pin].functionSelect);
const settings = { systemHertz: chip.clocks.sysFreq, baud: chip.uart[0].baudRate, pinFunctions };
stdout.write(JSON.stringify({ ...seen, ...settings }));
