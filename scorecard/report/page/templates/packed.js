// Unpacks one task's data. `pack` in texts.py describes the format.
const BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;,=>?@^_`{|}~";
const DIGITS = new Uint8Array(128);
[...BASE85].forEach((character, value) => (DIGITS[character.charCodeAt(0)] = value));

function fromBase85(packed) {
  const words = (packed.length - 1) / 5;
  const bytes = new DataView(new ArrayBuffer(words * 4));
  for (let word = 0; word < words; word++) {
    let value = 0;
    for (let digit = 1; digit <= 5; digit++) value = value * 85 + DIGITS[packed.charCodeAt(word * 5 + digit)];
    bytes.setUint32(word * 4, value);
  }
  return new Uint8Array(bytes.buffer, 0, words * 4 - Number(packed[0]));
}

async function unpack(packed) {
  const stream = new Response(fromBase85(packed)).body.pipeThrough(new DecompressionStream("deflate"));
  const [outline, ...texts] = (await new Response(stream).text()).split("\0");
  return JSON.parse(outline, (_, value) => (value?.$ === undefined ? value : texts[value.$].replaceAll("\x01", "    ")));
}
