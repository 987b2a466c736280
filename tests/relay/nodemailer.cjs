// Sends a reset with Nodemailer: node nodemailer.cjs PORT KEY AUTHORITY ADDRESS LINK
const { readFileSync } = require("node:fs");
const nodemailer = require("nodemailer");

const [port, pass, authority, to, link] = process.argv.slice(2);
const transport = nodemailer.createTransport({
  host: "127.0.0.1",
  port: Number(port),
  requireTLS: true,
  tls: { ca: readFileSync(authority) },
  auth: { user: "default", pass },
  authMethod: "LOGIN",
});
const html = `<p>Zoë, <a href="${link.replaceAll("&", "&amp;")}">choose a new password</a>.</p>`;
transport.sendMail({ from: "Shop <shop@example.org>", to, subject: "Locked out?", html, text: `Open ${link}.` });
