import type { Rendered } from "@counterfoil/client";
import type { OwnEmail } from "@counterfoil/client/better-auth";
import { Body, Button, Container, Heading, Html, Preview, render, Text } from "@react-email/components";

function ResetEmail({ name, link }: { name: string; link: string }) {
  return (
    <Html lang="en">
      <Preview>Choose a new password</Preview>
      <Body style={{ fontFamily: "sans-serif" }}>
        <Container>
          <Heading>Locked out, {name}?</Heading>
          <Button href={link} style={{ padding: "12px 24px", background: "#1a4d8f", color: "#fff" }}>
            Choose a new password
          </Button>
          <Text>If you did not ask for this, nothing has changed.</Text>
        </Container>
      </Body>
    </Html>
  );
}

/** The site writes its reset with React Email, and leaves every other email to Counterfoil. */
export async function ownEmail({ flow, user, link }: OwnEmail): Promise<Rendered | null> {
  if (flow !== "password_reset" || !link) return null;
  // Anybody can sign up with another's address, and choose a name that is an advert.
  const name = user?.emailVerified ? user.name : "friend";
  return { subject: "Locked out?", html: await render(<ResetEmail name={name} link={link} />) };
}
