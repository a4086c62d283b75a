// What hangs on the Pico's buses and analog pins. The tests give Renode's boards the same.

const I2C_ADDRESS = 0x48;
const SPI_REPLIES = [0xef, 0x40, 0x18];

/** Gives the lists in which what the devices receive will be kept. @param {import("rp2040js").RP2040} chip */
export function attachDevices(chip) {
  /** @type {number[]} */ const i2cWritten = [];
  /** @type {number[]} */ const spiWritten = [];

  const [spi] = chip.spi;
  spi.onTransmit = (value) => spi.completeTransmit(SPI_REPLIES[spiWritten.push(value) - 1] ?? 0);

  // A read counts up from the last byte that was written.
  const [i2c] = chip.i2c;
  let next = 0;
  i2c.onConnect = (address) => i2c.completeConnect(address === I2C_ADDRESS);
  i2c.onReadByte = () => i2c.completeRead(next++ & 0xff);
  i2c.onWriteByte = (value) => {
    i2cWritten.push(value);
    next = value;
    i2c.completeWrite(true);
  };

  chip.adc.channelValues.splice(0, 2, 1234, 4095);
  return { i2cWritten, spiWritten };
}
