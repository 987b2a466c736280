import { createHash, generateKeyPairSync, randomBytes } from "node:crypto";

const hex = (text: string) => Buffer.from(text, "hex");

/** What a browser answers when it has made a passkey, with no attestation. The hexadecimal parts are CBOR. */
export function register(origin: string, challenge: string) {
  const id = randomBytes(16);
  const point = generateKeyPairSync("ec", { namedCurve: "P-256" })
    .publicKey.export({ type: "spki", format: "der" })
    .subarray(-64);
  const key = [hex("a5010203262001215820"), point.subarray(0, 32), hex("225820"), point.subarray(32)];
  const site = createHash("sha256").update(new URL(origin).hostname).digest();
  // The flags (present, verified, has a key), a zero counter and model, and the id's length.
  const data = Buffer.concat([site, Buffer.of(0x45), Buffer.alloc(20), Buffer.of(0, id.length), id, ...key]);
  // {"fmt": "none", "attStmt": {}, "authData": data}
  const start = hex("a363666d74646e6f6e656761747453746d74a068617574684461746158");
  return {
    id: id.toString("base64url"),
    rawId: id.toString("base64url"),
    type: "public-key",
    response: {
      clientDataJSON: Buffer.from(JSON.stringify({ type: "webauthn.create", challenge, origin })).toString("base64url"),
      attestationObject: Buffer.concat([start, Buffer.of(data.length), data]).toString("base64url"),
    },
  };
}
