//! Each release has SQL functions of its own, so that none has to serve another release's binary.

use counterfoil_migrations::{functions, version, with_version};
use counterfoil_rules::flows::Flows;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::MigrationError;

/// Makes this release's functions, leaves those of the release before, and drops any others.
pub(super) async fn install(client: &Client) -> Result<(), MigrationError> {
    let (version, functions) = (version(), functions());
    let note = "
        INSERT INTO counterfoil.functions AS f (name, checksum, version)
        VALUES ('v' || $2, sha256(convert_to($1, 'UTF8')), $2)
        ON CONFLICT (name) DO UPDATE SET checksum = excluded.checksum
        WHERE f.checksum <> excluded.checksum";
    let arguments = [(&functions as _, Type::TEXT), (&version as _, Type::INT4)];
    if client.execute_typed(note, &arguments).await? == 0 {
        return Ok(());
    }
    // A name without a version is of schema 10 or earlier. The functions call one another in any order.
    let replace = format!(
        r"DO $$
         DECLARE
             previous integer := (SELECT max(version) FROM counterfoil.functions WHERE version < {version});
             stale regprocedure;
         BEGIN
             DELETE FROM counterfoil.functions WHERE version < previous;
             FOR stale IN
                 SELECT oid FROM pg_proc
                 WHERE pronamespace = 'counterfoil'::regnamespace AND prorettype <> 'trigger'::regtype
                     AND coalesce(substring(proname FROM '^v(\d+)_')::integer, 10) IS DISTINCT FROM previous
             LOOP
                 EXECUTE format('DROP FUNCTION %s', stale);
             END LOOP;
         END $$;
         SET LOCAL check_function_bodies = off;
         {functions}
         REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA counterfoil FROM PUBLIC"
    );
    Ok(client.batch_execute(&replace).await?)
}

/// A declared flow is registered by the requests that name it, since `migrate` does not know of it.
pub(super) async fn register_built_in_flows(client: &Client) -> Result<(), MigrationError> {
    let flows = Flows::built_in();
    let names: Vec<_> = flows.iter().map(|flow| flow.name.as_str()).collect();
    let register = with_version("SELECT counterfoil.vN_register_flows($1)");
    Ok(client.execute_typed(&register, &[(&names, Type::TEXT_ARRAY)]).await.map(drop)?)
}
