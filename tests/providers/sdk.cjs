// Sends one email with a provider's own SDK, and then lifts its recipient: node sdk.cjs PROVIDER URL KEY EMAIL
const [provider, url, key, json] = process.argv.slice(2);
const { name, from, to, replyTo, subject, text, html, headers, files, receiptId } = JSON.parse(json);
const sender = `"${name}" <${from}>`;
const bytes = (file) => Buffer.from(file.base64, "base64");

const send = {
  async postmark() {
    const { ServerClient, Models } = require("postmark");
    const client = new ServerClient(key, { useHttps: false, requestHost: new URL(url).host });
    const message = new Models.Message(sender, subject, html, text, to, undefined, undefined, replyTo, undefined, false, Models.LinkTrackingOptions.None);
    message.Headers = Object.entries(headers).map(([header, value]) => new Models.Header(header, value));
    message.Attachments = files.map((file) => new Models.Attachment(file.filename, file.base64, file.content_type, file.content_id ? `cid:${file.content_id}` : null));
    message.Metadata = { receipt_id: receiptId };
    await client.sendEmail(message);
    await client.deleteSuppressions("outbound", { Suppressions: [{ EmailAddress: to }] });
  },

  async resend() {
    const client = new (require("resend").Resend)(key, { baseUrl: url });
    const attachments = files.map((file) => ({ filename: file.filename, content: file.base64, contentType: file.content_type, contentId: file.content_id }));
    const tags = [{ name: "receipt_id", value: receiptId }];
    await client.emails.send({ from: sender, to: [to], replyTo: [replyTo], subject, text, html, headers, attachments, tags });
    await client.suppressions.remove(to);
  },

  async sendgrid() {
    const mail = require("@sendgrid/mail");
    mail.setApiKey(key);
    mail.client.setDefaultRequest("baseUrl", url);
    const off = { enable: false };
    await mail.send({
      personalizations: [{ to, customArgs: { receipt_id: receiptId } }],
      from: { name, email: from },
      replyToList: [{ email: replyTo }],
      subject, text, html, headers,
      attachments: files.map((file) => ({ filename: file.filename, content: file.base64, type: file.content_type, content_id: file.content_id, disposition: file.content_id ? "inline" : "attachment" })),
      trackingSettings: { clickTracking: { ...off, enableText: false }, openTracking: off, subscriptionTracking: off, ganalytics: off },
      mailSettings: { footer: off },
    });
  },

  async mailgun() {
    const Mailgun = require("mailgun.js");
    const client = new Mailgun(FormData).client({ username: "api", key, url });
    const file = (it) => ({ filename: it.content_id ?? it.filename, data: new Blob([bytes(it)], { type: it.content_type }) });
    const domain = from.split("@")[1];
    await client.messages.create(domain, {
      from: sender, to, subject, text, html,
      ...Object.fromEntries(Object.entries({ ...headers, "Reply-To": replyTo }).map(([header, value]) => [`h:${header}`, value])),
      "v:receipt_id": receiptId,
      "o:tracking": false, "o:tracking-clicks": false, "o:tracking-opens": false,
      attachment: files.filter((it) => !it.content_id).map(file),
      inline: files.filter((it) => it.content_id).map(file),
    });
    for (const list of ["bounces", "complaints"]) await client.suppressions.destroy(domain, list, to).catch(() => {});
  },
};

void send[provider]();
