AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Counterfoil, authentication emails with a receipt for every decision.

# Only the first two are required. A later deploy keeps each value that it does not name.
Parameters:
  MailFrom:
    Type: String
    Description: The sender, as `address` or `Name <address>`. SES must have verified it or its domain.
    AllowedPattern: "[^<>@ ]+@[^<>@ ]+|[^<>]*<[^<>@ ]+@[^<>@ ]+>"
  ProductName:
    Type: String
    Description: The name in emails and on pages.
    MinLength: 1
  BrandSenders:
    Type: String
    Default: ""
    Description: The bare addresses that brands send from, comma-separated. A * stands for any text, as in accounts@*.
    AllowedPattern: "([^<>@ ,?]+@[^<>@ ,?]+(,[^<>@ ,?]+@[^<>@ ,?]+)*)?"
  AlarmEmail:
    Type: String
    Default: ""
    Description: Who is told of alarms.
  AllowedRedirects:
    Type: String
    Default: ""
    Description: Your application's URLs, comma-separated. Resets and magic links need one.
  PublicUrl:
    Type: String
    Default: ""
    Description: Where links point. Empty for the API's own URL.
  CertificateArn:
    Type: String
    Default: ""
    Description: An ACM certificate for PublicUrl's host, which makes that a custom domain of the API.
  WebhookUrl:
    Type: String
    Default: ""
    Description: Where events are posted.
    AllowedPattern: "(https?://.+)?"
  NatGateway:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Lets functions in the stack's own network reach the internet, for webhooks and other providers.
  ArchiveUrl:
    Type: String
    Default: ""
    Description: s3://bucket or s3://bucket/prefix, in this region, for what retention removes.
    AllowedPattern: "(s3://[a-z0-9.-]+(/[^/*?]+)*)?"

  # The stack's own database.
  DatabaseClass: {Type: String, Default: db.t4g.small}
  DatabaseMultiAz: {Type: String, Default: "false", AllowedValues: ["false", "true"]}
  DatabaseBackupDays:
    Type: String
    Default: ""
    Description: How long automated backups are kept. Empty for 7. An account on the Free plan needs 1.
    AllowedPattern: "([1-9]|[12][0-9]|3[0-5])?"
  DatabaseRootsFile:
    Type: String
    Default: ""
    Description: A PEM bundle to trust in place of the built-in roots, such as /opt/counterfoil/_rds.pem.
    AllowedPattern: "(/[A-Za-z0-9._/-]+)?"
  AvailabilityZones:
    Type: String
    Default: ""
    Description: Two zones for its network, comma-separated. Empty for the region's first two.
    AllowedPattern: "([a-z0-9-]+,[a-z0-9-]+)?"

  # Or yours.
  DatabaseUrlSecretArn:
    Type: String
    Default: ""
    Description: A secret with the postgres:// URL of the role that the functions use. Empty creates a database.
    AllowedPattern: "(arn:.+:secretsmanager:.+)?"
  AdminSecretArn:
    Type: String
    Default: ""
    Description: A secret with the login that owns the schema and sets up that role.
    AllowedPattern: "(arn:.+:secretsmanager:.+)?"
  SubnetIds:
    Type: String
    Default: ""
    Description: Comma-separated subnets from which to reach your database. Empty for none.
  SecurityGroupIds:
    Type: String
    Default: ""
    Description: Comma-separated security groups for the functions in those subnets.

  # Each secret holds the setting's value as plain text. Empty generates each of the first five.
  ApiKeysSecretArn: {Type: String, Default: "", AllowedPattern: "(arn:.+:secretsmanager:.+)?"}
  SupportKeysSecretArn: {Type: String, Default: "", AllowedPattern: "(arn:.+:secretsmanager:.+)?"}
  AdminKeysSecretArn: {Type: String, Default: "", AllowedPattern: "(arn:.+:secretsmanager:.+)?"}
  TokenKeysSecretArn: {Type: String, Default: "", AllowedPattern: "(arn:.+:secretsmanager:.+)?"}
  WebhookSecretsSecretArn: {Type: String, Default: "", AllowedPattern: "(arn:.+:secretsmanager:.+)?"}
  SmtpUrlSecretArn: {Type: String, Default: "", AllowedPattern: "(arn:.+:secretsmanager:.+)?"}
  TransportsSecretArn: {Type: String, Default: "", AllowedPattern: "(arn:.+:secretsmanager:.+)?"}
  FeedbackKeysSecretArn: {Type: String, Default: "", AllowedPattern: "(arn:.+:secretsmanager:.+)?"}
  SecretsRevision:
    Type: Number
    Default: 1
    Description: Raise it after changing a secret, so that the functions get the new value.

  # Each running instance holds one database connection. docs/deployment.md has the budget.
  PublicRouteRate: {Type: Number, Default: 20, MinValue: 1}
  PublicRouteBurst: {Type: Number, Default: 10, MinValue: 1}
  ServerApiRate: {Type: Number, Default: 50, MinValue: 1}
  ServerApiBurst: {Type: Number, Default: 30, MinValue: 1}
  ReportRate: {Type: Number, Default: 200, MinValue: 1}
  ReportBurst: {Type: Number, Default: 25, MinValue: 1}
  SenderInstances: {Type: Number, Default: 4, MinValue: 2, MaxValue: 1000}
  ReservedConcurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: A hard cap on each of the API's functions and on feedback. 0 is off, as new accounts require.

  RatioAlarms:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: The six alarms that use metric math, which MiniStack cannot create.
  AlarmMinimumVolume:
    Type: Number
    Default: 50
    MinValue: 1
    Description: Ratio alarms ignore periods with fewer requests or emails than this.
  LogRetentionDays: {Type: Number, Default: 30}

  # The settings of docs/settings.md, under the same names. Empty keeps the default.
  # Flows other than these five are set in templates/counterfoil.toml.
  SesSuppressionList: {Type: String, Default: "off", AllowedValues: [account, "off"]}
  TemplatesDir: {Type: String, Default: /opt, Description: The default stands for the templates layer.}
  CorsOrigins: {Type: String, Default: ""}
  LogoUrl: {Type: String, Default: ""}
  DarkLogoUrl: {Type: String, Default: ""}
  BrandColor: {Type: String, Default: ""}
  Languages: {Type: String, Default: ""}
  ReplyTo: {Type: String, Default: ""}
  SupportUrl: {Type: String, Default: ""}
  AppUrl: {Type: String, Default: ""}
  Footer: {Type: String, Default: ""}
  TrustedProxyHops: {Type: String, Default: ""}
  IpLimit: {Type: String, Default: ""}
  AccountLimit: {Type: String, Default: ""}
  CodeLimit: {Type: String, Default: ""}
  CodeTtl: {Type: String, Default: ""}
  IdempotencyTtl: {Type: String, Default: ""}
  ResponseFloor: {Type: String, Default: ""}
  BlockDisposable: {Type: String, Default: ""}
  AllowedDomains: {Type: String, Default: ""}
  AllowedDomainsFile: {Type: String, Default: ""}
  BlockedDomains: {Type: String, Default: ""}
  BlockedDomainsFile: {Type: String, Default: ""}
  OnlySendTo: {Type: String, Default: ""}
  DnsResolver: {Type: String, Default: ""}
  SendRate: {Type: String, Default: ""}
  SendBudget: {Type: String, Default: ""}
  SendTimeout: {Type: String, Default: ""}
  SendConcurrency: {Type: String, Default: ""}
  ReturnPath: {Type: String, Default: ""}
  WebhookEvents: {Type: String, Default: ""}
  Retention: {Type: String, Default: ""}
  AuditRetention: {Type: String, Default: ""}
  LogLevel: {Type: String, Default: ""}
  EmailVerificationTtl: {Type: String, Default: ""}
  EmailVerificationCooldown: {Type: String, Default: ""}
  EmailVerificationLimit: {Type: String, Default: ""}
  EmailVerificationOnResend: {Type: String, Default: ""}
  EmailVerificationConfirm: {Type: String, Default: ""}
  PasswordResetTtl: {Type: String, Default: ""}
  PasswordResetCooldown: {Type: String, Default: ""}
  PasswordResetLimit: {Type: String, Default: ""}
  PasswordResetOnResend: {Type: String, Default: ""}
  PasswordResetConfirm: {Type: String, Default: ""}
  MagicLinkTtl: {Type: String, Default: ""}
  MagicLinkCooldown: {Type: String, Default: ""}
  MagicLinkLimit: {Type: String, Default: ""}
  MagicLinkOnResend: {Type: String, Default: ""}
  MagicLinkConfirm: {Type: String, Default: ""}
  EmailChangeTtl: {Type: String, Default: ""}
  EmailChangeCooldown: {Type: String, Default: ""}
  EmailChangeLimit: {Type: String, Default: ""}
  EmailChangeOnResend: {Type: String, Default: ""}
  EmailChangeConfirm: {Type: String, Default: ""}
  EmailChangeUndoTtl: {Type: String, Default: ""}
  EmailChangeUndoCooldown: {Type: String, Default: ""}
  EmailChangeUndoLimit: {Type: String, Default: ""}
  EmailChangeUndoOnResend: {Type: String, Default: ""}
  EmailChangeUndoConfirm: {Type: String, Default: ""}

Rules:
  OwnNetworkNeedsNatToReachTheInternet:
    RuleCondition: !And
      - !Equals [!Ref DatabaseUrlSecretArn, ""]
      - !Equals [!Ref NatGateway, "false"]
    Assertions:
      - Assert: !And
          - !Equals [!Ref WebhookUrl, ""]
          - !Equals [!Ref SmtpUrlSecretArn, ""]
          - !Equals [!Ref TransportsSecretArn, ""]
        AssertDescription: WebhookUrl, SmtpUrlSecretArn and TransportsSecretArn need NatGateway=true.
  TransportsReplaceSmtpUrl:
    RuleCondition: !Not [!Equals [!Ref TransportsSecretArn, ""]]
    Assertions:
      - Assert: !Equals [!Ref SmtpUrlSecretArn, ""]
        AssertDescription: Give TransportsSecretArn or SmtpUrlSecretArn, and not both.
  OwnDatabaseComesWithItsNetwork:
    RuleCondition: !Equals [!Ref DatabaseUrlSecretArn, ""]
    Assertions:
      - Assert: !And [!Equals [!Ref SubnetIds, ""], !Equals [!Ref AdminSecretArn, ""]]
        AssertDescription: SubnetIds and AdminSecretArn need DatabaseUrlSecretArn.
  SubnetsNeedSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref SubnetIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SecurityGroupIds, ""]]
        AssertDescription: SubnetIds needs SecurityGroupIds.
  CertificateNeedsAHost:
    RuleCondition: !Not [!Equals [!Ref CertificateArn, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref PublicUrl, ""]]
        AssertDescription: CertificateArn needs PublicUrl.

Conditions:
  OwnDatabase: !Equals [!Ref DatabaseUrlSecretArn, ""]
  OwnNat: !And [!Condition OwnDatabase, !Equals [!Ref NatGateway, "true"]]
  OwnEndpoints: !And [!Condition OwnDatabase, !Equals [!Ref NatGateway, "false"]]
  HasSubnets: !And [!Not [!Equals [!Ref SubnetIds, ""]], !Not [!Equals [!Ref SecurityGroupIds, ""]]]
  HasAdminSecret: !Or [!Condition OwnDatabase, !Not [!Equals [!Ref AdminSecretArn, ""]]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasArchive: !Not [!Equals [!Ref ArchiveUrl, ""]]
  HasBackupDays: !Not [!Equals [!Ref DatabaseBackupDays, ""]]
  HasCustomDomain: !Not [!Equals [!Ref CertificateArn, ""]]
  HasDatabaseRoots: !Not [!Equals [!Ref DatabaseRootsFile, ""]]
  HasFeedbackKeys: !Not [!Equals [!Ref FeedbackKeysSecretArn, ""]]
  HasPublicUrl: !Not [!Equals [!Ref PublicUrl, ""]]
  HasRatioAlarms: !Equals [!Ref RatioAlarms, "true"]
  HasSmtp: !Not [!Equals [!Ref SmtpUrlSecretArn, ""]]
  HasTransports: !Not [!Equals [!Ref TransportsSecretArn, ""]]
  HasWebhook: !Not [!Equals [!Ref WebhookUrl, ""]]
  HasZones: !Not [!Equals [!Ref AvailabilityZones, ""]]
  GenerateApiKeys: !Equals [!Ref ApiKeysSecretArn, ""]
  GenerateSupportKeys: !Equals [!Ref SupportKeysSecretArn, ""]
  GenerateAdminKeys: !Equals [!Ref AdminKeysSecretArn, ""]
  GenerateTokenKeys: !Equals [!Ref TokenKeysSecretArn, ""]
  GenerateWebhookSecret: !And [!Condition HasWebhook, !Equals [!Ref WebhookSecretsSecretArn, ""]]
  ReserveConcurrency: !Not [!Equals [!Ref ReservedConcurrency, "0"]]
  SesListIsOff: !Equals [!Ref SesSuppressionList, "off"]
  TemplatesInLayer: !Equals [!Ref TemplatesDir, /opt]

  # A function's environment holds 4 KB, and the names of unset settings would take nearly half.
  NoCorsOrigins: !Equals [!Ref CorsOrigins, ""]
  NoLogoUrl: !Equals [!Ref LogoUrl, ""]
  NoDarkLogoUrl: !Equals [!Ref DarkLogoUrl, ""]
  NoBrandColor: !Equals [!Ref BrandColor, ""]
  NoLanguages: !Equals [!Ref Languages, ""]
  NoReplyTo: !Equals [!Ref ReplyTo, ""]
  NoSupportUrl: !Equals [!Ref SupportUrl, ""]
  NoAppUrl: !Equals [!Ref AppUrl, ""]
  NoFooter: !Equals [!Ref Footer, ""]
  NoTrustedProxyHops: !Equals [!Ref TrustedProxyHops, ""]
  NoIpLimit: !Equals [!Ref IpLimit, ""]
  NoAccountLimit: !Equals [!Ref AccountLimit, ""]
  NoCodeLimit: !Equals [!Ref CodeLimit, ""]
  NoCodeTtl: !Equals [!Ref CodeTtl, ""]
  NoIdempotencyTtl: !Equals [!Ref IdempotencyTtl, ""]
  NoResponseFloor: !Equals [!Ref ResponseFloor, ""]
  NoBlockDisposable: !Equals [!Ref BlockDisposable, ""]
  NoAllowedDomains: !Equals [!Ref AllowedDomains, ""]
  NoAllowedDomainsFile: !Equals [!Ref AllowedDomainsFile, ""]
  NoBlockedDomains: !Equals [!Ref BlockedDomains, ""]
  NoBlockedDomainsFile: !Equals [!Ref BlockedDomainsFile, ""]
  NoOnlySendTo: !Equals [!Ref OnlySendTo, ""]
  NoDnsResolver: !Equals [!Ref DnsResolver, ""]
  NoSendRate: !Equals [!Ref SendRate, ""]
  NoSendBudget: !Equals [!Ref SendBudget, ""]
  NoSendTimeout: !Equals [!Ref SendTimeout, ""]
  NoSendConcurrency: !Equals [!Ref SendConcurrency, ""]
  NoReturnPath: !Equals [!Ref ReturnPath, ""]
  NoWebhookEvents: !Equals [!Ref WebhookEvents, ""]
  NoRetention: !Equals [!Ref Retention, ""]
  NoAuditRetention: !Equals [!Ref AuditRetention, ""]
  NoLogLevel: !Equals [!Ref LogLevel, ""]
  NoEmailVerificationTtl: !Equals [!Ref EmailVerificationTtl, ""]
  NoEmailVerificationCooldown: !Equals [!Ref EmailVerificationCooldown, ""]
  NoEmailVerificationLimit: !Equals [!Ref EmailVerificationLimit, ""]
  NoEmailVerificationOnResend: !Equals [!Ref EmailVerificationOnResend, ""]
  NoEmailVerificationConfirm: !Equals [!Ref EmailVerificationConfirm, ""]
  NoPasswordResetTtl: !Equals [!Ref PasswordResetTtl, ""]
  NoPasswordResetCooldown: !Equals [!Ref PasswordResetCooldown, ""]
  NoPasswordResetLimit: !Equals [!Ref PasswordResetLimit, ""]
  NoPasswordResetOnResend: !Equals [!Ref PasswordResetOnResend, ""]
  NoPasswordResetConfirm: !Equals [!Ref PasswordResetConfirm, ""]
  NoMagicLinkTtl: !Equals [!Ref MagicLinkTtl, ""]
  NoMagicLinkCooldown: !Equals [!Ref MagicLinkCooldown, ""]
  NoMagicLinkLimit: !Equals [!Ref MagicLinkLimit, ""]
  NoMagicLinkOnResend: !Equals [!Ref MagicLinkOnResend, ""]
  NoMagicLinkConfirm: !Equals [!Ref MagicLinkConfirm, ""]
  NoEmailChangeTtl: !Equals [!Ref EmailChangeTtl, ""]
  NoEmailChangeCooldown: !Equals [!Ref EmailChangeCooldown, ""]
  NoEmailChangeLimit: !Equals [!Ref EmailChangeLimit, ""]
  NoEmailChangeOnResend: !Equals [!Ref EmailChangeOnResend, ""]
  NoEmailChangeConfirm: !Equals [!Ref EmailChangeConfirm, ""]
  NoEmailChangeUndoTtl: !Equals [!Ref EmailChangeUndoTtl, ""]
  NoEmailChangeUndoCooldown: !Equals [!Ref EmailChangeUndoCooldown, ""]
  NoEmailChangeUndoLimit: !Equals [!Ref EmailChangeUndoLimit, ""]
  NoEmailChangeUndoOnResend: !Equals [!Ref EmailChangeUndoOnResend, ""]
  NoEmailChangeUndoConfirm: !Equals [!Ref EmailChangeUndoConfirm, ""]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [x86_64]
    MemorySize: 256
    Timeout: 15
    LoggingConfig:
      LogGroup: !Ref FunctionLogs
    Layers: [!Ref TemplatesLayer]
    VpcConfig: !If
      - OwnDatabase
      - SubnetIds: [!Ref SubnetA, !Ref SubnetB]
        SecurityGroupIds: [!Ref FunctionSecurityGroup]
      - !If
        - HasSubnets
        - SubnetIds: !Split [",", !Ref SubnetIds]
          SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]
        - !Ref AWS::NoValue
    Environment:
      # Nothing here may refer to the API, which refers to the functions.
      Variables:
        # CloudFormation reads a secret again only when the function changes.
        SECRETS_REVISION: !Ref SecretsRevision
        COUNTERFOIL_DATABASE_URL: !If
          - OwnDatabase
          - !Sub
            - "postgres://counterfoil_app:{{resolve:secretsmanager:${DatabasePassword}}}@${Database.Endpoint.Address}:5432/counterfoil?sslmode=verify-full${Roots}"
            - Roots: !If [HasDatabaseRoots, !Sub "&sslrootcert=${DatabaseRootsFile}", ""]
          - !Sub "{{resolve:secretsmanager:${DatabaseUrlSecretArn}}}"
        # Absent on AWS. `sam local` passes on only the variables that are named here.
        AWS_ENDPOINT_URL: !Ref AWS::NoValue
        COUNTERFOIL_METRICS_NAMESPACE: !Ref AWS::StackName
        COUNTERFOIL_MAIL_FROM: !Ref MailFrom
        COUNTERFOIL_PRODUCT_NAME: !Ref ProductName
        COUNTERFOIL_ALLOWED_REDIRECTS: !Ref AllowedRedirects
        COUNTERFOIL_SES_SUPPRESSION_LIST: !Ref SesSuppressionList
        COUNTERFOIL_TEMPLATES_DIR: !If [TemplatesInLayer, /opt/counterfoil, !Ref TemplatesDir]
        COUNTERFOIL_CORS_ORIGINS: !If [NoCorsOrigins, !Ref AWS::NoValue, !Ref CorsOrigins]
        COUNTERFOIL_LOGO_URL: !If [NoLogoUrl, !Ref AWS::NoValue, !Ref LogoUrl]
        COUNTERFOIL_DARK_LOGO_URL: !If [NoDarkLogoUrl, !Ref AWS::NoValue, !Ref DarkLogoUrl]
        COUNTERFOIL_BRAND_COLOR: !If [NoBrandColor, !Ref AWS::NoValue, !Ref BrandColor]
        COUNTERFOIL_LANGUAGES: !If [NoLanguages, !Ref AWS::NoValue, !Ref Languages]
        COUNTERFOIL_REPLY_TO: !If [NoReplyTo, !Ref AWS::NoValue, !Ref ReplyTo]
        COUNTERFOIL_SUPPORT_URL: !If [NoSupportUrl, !Ref AWS::NoValue, !Ref SupportUrl]
        COUNTERFOIL_APP_URL: !If [NoAppUrl, !Ref AWS::NoValue, !Ref AppUrl]
        COUNTERFOIL_FOOTER: !If [NoFooter, !Ref AWS::NoValue, !Ref Footer]
        COUNTERFOIL_TRUSTED_PROXY_HOPS: !If [NoTrustedProxyHops, !Ref AWS::NoValue, !Ref TrustedProxyHops]
        COUNTERFOIL_IP_LIMIT: !If [NoIpLimit, !Ref AWS::NoValue, !Ref IpLimit]
        COUNTERFOIL_ACCOUNT_LIMIT: !If [NoAccountLimit, !Ref AWS::NoValue, !Ref AccountLimit]
        COUNTERFOIL_CODE_LIMIT: !If [NoCodeLimit, !Ref AWS::NoValue, !Ref CodeLimit]
        COUNTERFOIL_CODE_TTL: !If [NoCodeTtl, !Ref AWS::NoValue, !Ref CodeTtl]
        COUNTERFOIL_IDEMPOTENCY_TTL: !If [NoIdempotencyTtl, !Ref AWS::NoValue, !Ref IdempotencyTtl]
        COUNTERFOIL_RESPONSE_FLOOR: !If [NoResponseFloor, !Ref AWS::NoValue, !Ref ResponseFloor]
        COUNTERFOIL_BLOCK_DISPOSABLE: !If [NoBlockDisposable, !Ref AWS::NoValue, !Ref BlockDisposable]
        COUNTERFOIL_ALLOWED_DOMAINS: !If [NoAllowedDomains, !Ref AWS::NoValue, !Ref AllowedDomains]
        COUNTERFOIL_ALLOWED_DOMAINS_FILE: !If [NoAllowedDomainsFile, !Ref AWS::NoValue, !Ref AllowedDomainsFile]
        COUNTERFOIL_BLOCKED_DOMAINS: !If [NoBlockedDomains, !Ref AWS::NoValue, !Ref BlockedDomains]
        COUNTERFOIL_BLOCKED_DOMAINS_FILE: !If [NoBlockedDomainsFile, !Ref AWS::NoValue, !Ref BlockedDomainsFile]
        COUNTERFOIL_ONLY_SEND_TO: !If [NoOnlySendTo, !Ref AWS::NoValue, !Ref OnlySendTo]
        COUNTERFOIL_DNS_RESOLVER: !If [NoDnsResolver, !Ref AWS::NoValue, !Ref DnsResolver]
        COUNTERFOIL_SEND_RATE: !If [NoSendRate, !Ref AWS::NoValue, !Ref SendRate]
        COUNTERFOIL_SEND_BUDGET: !If [NoSendBudget, !Ref AWS::NoValue, !Ref SendBudget]
        COUNTERFOIL_SEND_TIMEOUT: !If [NoSendTimeout, !Ref AWS::NoValue, !Ref SendTimeout]
        COUNTERFOIL_SEND_CONCURRENCY: !If [NoSendConcurrency, !Ref AWS::NoValue, !Ref SendConcurrency]
        COUNTERFOIL_RETURN_PATH: !If [NoReturnPath, !Ref AWS::NoValue, !Ref ReturnPath]
        COUNTERFOIL_WEBHOOK_EVENTS: !If [NoWebhookEvents, !Ref AWS::NoValue, !Ref WebhookEvents]
        COUNTERFOIL_RETENTION: !If [NoRetention, !Ref AWS::NoValue, !Ref Retention]
        COUNTERFOIL_AUDIT_RETENTION: !If [NoAuditRetention, !Ref AWS::NoValue, !Ref AuditRetention]
        COUNTERFOIL_LOG_LEVEL: !If [NoLogLevel, !Ref AWS::NoValue, !Ref LogLevel]
        COUNTERFOIL_EMAIL_VERIFICATION_TTL: !If [NoEmailVerificationTtl, !Ref AWS::NoValue, !Ref EmailVerificationTtl]
        COUNTERFOIL_EMAIL_VERIFICATION_COOLDOWN: !If [NoEmailVerificationCooldown, !Ref AWS::NoValue, !Ref EmailVerificationCooldown]
        COUNTERFOIL_EMAIL_VERIFICATION_LIMIT: !If [NoEmailVerificationLimit, !Ref AWS::NoValue, !Ref EmailVerificationLimit]
        COUNTERFOIL_EMAIL_VERIFICATION_ON_RESEND: !If [NoEmailVerificationOnResend, !Ref AWS::NoValue, !Ref EmailVerificationOnResend]
        COUNTERFOIL_EMAIL_VERIFICATION_CONFIRM: !If [NoEmailVerificationConfirm, !Ref AWS::NoValue, !Ref EmailVerificationConfirm]
        COUNTERFOIL_PASSWORD_RESET_TTL: !If [NoPasswordResetTtl, !Ref AWS::NoValue, !Ref PasswordResetTtl]
        COUNTERFOIL_PASSWORD_RESET_COOLDOWN: !If [NoPasswordResetCooldown, !Ref AWS::NoValue, !Ref PasswordResetCooldown]
        COUNTERFOIL_PASSWORD_RESET_LIMIT: !If [NoPasswordResetLimit, !Ref AWS::NoValue, !Ref PasswordResetLimit]
        COUNTERFOIL_PASSWORD_RESET_ON_RESEND: !If [NoPasswordResetOnResend, !Ref AWS::NoValue, !Ref PasswordResetOnResend]
        COUNTERFOIL_PASSWORD_RESET_CONFIRM: !If [NoPasswordResetConfirm, !Ref AWS::NoValue, !Ref PasswordResetConfirm]
        COUNTERFOIL_MAGIC_LINK_TTL: !If [NoMagicLinkTtl, !Ref AWS::NoValue, !Ref MagicLinkTtl]
        COUNTERFOIL_MAGIC_LINK_COOLDOWN: !If [NoMagicLinkCooldown, !Ref AWS::NoValue, !Ref MagicLinkCooldown]
        COUNTERFOIL_MAGIC_LINK_LIMIT: !If [NoMagicLinkLimit, !Ref AWS::NoValue, !Ref MagicLinkLimit]
        COUNTERFOIL_MAGIC_LINK_ON_RESEND: !If [NoMagicLinkOnResend, !Ref AWS::NoValue, !Ref MagicLinkOnResend]
        COUNTERFOIL_MAGIC_LINK_CONFIRM: !If [NoMagicLinkConfirm, !Ref AWS::NoValue, !Ref MagicLinkConfirm]
        COUNTERFOIL_EMAIL_CHANGE_TTL: !If [NoEmailChangeTtl, !Ref AWS::NoValue, !Ref EmailChangeTtl]
        COUNTERFOIL_EMAIL_CHANGE_COOLDOWN: !If [NoEmailChangeCooldown, !Ref AWS::NoValue, !Ref EmailChangeCooldown]
        COUNTERFOIL_EMAIL_CHANGE_LIMIT: !If [NoEmailChangeLimit, !Ref AWS::NoValue, !Ref EmailChangeLimit]
        COUNTERFOIL_EMAIL_CHANGE_ON_RESEND: !If [NoEmailChangeOnResend, !Ref AWS::NoValue, !Ref EmailChangeOnResend]
        COUNTERFOIL_EMAIL_CHANGE_CONFIRM: !If [NoEmailChangeConfirm, !Ref AWS::NoValue, !Ref EmailChangeConfirm]
        COUNTERFOIL_EMAIL_CHANGE_UNDO_TTL: !If [NoEmailChangeUndoTtl, !Ref AWS::NoValue, !Ref EmailChangeUndoTtl]
        COUNTERFOIL_EMAIL_CHANGE_UNDO_COOLDOWN: !If [NoEmailChangeUndoCooldown, !Ref AWS::NoValue, !Ref EmailChangeUndoCooldown]
        COUNTERFOIL_EMAIL_CHANGE_UNDO_LIMIT: !If [NoEmailChangeUndoLimit, !Ref AWS::NoValue, !Ref EmailChangeUndoLimit]
        COUNTERFOIL_EMAIL_CHANGE_UNDO_ON_RESEND: !If [NoEmailChangeUndoOnResend, !Ref AWS::NoValue, !Ref EmailChangeUndoOnResend]
        COUNTERFOIL_EMAIL_CHANGE_UNDO_CONFIRM: !If [NoEmailChangeUndoConfirm, !Ref AWS::NoValue, !Ref EmailChangeUndoConfirm]

Resources:
  # ---- The API

  # CORS is left to the functions: set here, it would discard their headers.
  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref PublicRouteRate
        ThrottlingBurstLimit: !Ref PublicRouteBurst
      RouteSettings:
        ANY /v1/{proxy+}:
          ThrottlingRateLimit: !Ref ServerApiRate
          ThrottlingBurstLimit: !Ref ServerApiBurst
        # Mailgun never repeats a report of delivery, so these must keep up with the senders.
        ANY /v1/feedback/{proxy+}:
          ThrottlingRateLimit: !Ref ReportRate
          ThrottlingBurstLimit: !Ref ReportBurst
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # The route, and never the query string, which holds the token.
        Format: '{"time":"$context.requestTime","gateway_request_id":"$context.requestId","method":"$context.httpMethod","route":"$context.routeKey","status":"$context.status","latency_ms":"$context.responseLatency","error":"$context.error.responseType"}'

  CustomDomain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasCustomDomain
    Properties:
      DomainName: !Select [2, !Split ["/", !Sub "${PublicUrl}//"]]
      DomainNameConfigurations:
        - {CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}

  CustomDomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasCustomDomain
    Properties:
      ApiId: !Ref Api
      DomainName: !Ref CustomDomain
      Stage: !Ref Api.Stage

  ConsumeFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      CodeUri: functions/consume
      ReservedConcurrentExecutions: !If [ReserveConcurrency, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          COUNTERFOIL_TOKEN_KEYS: !Sub
            - "{{resolve:secretsmanager:${Secret}}}"
            - Secret: !If [GenerateTokenKeys, !Ref TokenKeys, !Ref TokenKeysSecretArn]
          # It talks only to RDS, whose roots are built in. Parsing the system's would slow its start.
          SSL_CERT_FILE: !If [OwnDatabase, /dev/null, !Ref AWS::NoValue]
      Policies: [!Ref NoNetworkChanges]
      Events:
        Consume:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /v1/email-verifications/consume}
        Confirm:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /confirm}
        Health:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /healthz}
        Liveness:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /livez}
        # Lambda deactivates a function in a VPC after 14 idle days, and fails its next invocation.
        KeepActive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"keep_active": true}'}

  ResendFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      CodeUri: functions/resend
      ReservedConcurrentExecutions: !If [ReserveConcurrency, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          COUNTERFOIL_QUEUE_URL: !Ref DeliveryQueue
          COUNTERFOIL_TOKEN_KEYS: !Sub
            - "{{resolve:secretsmanager:${Secret}}}"
            - Secret: !If [GenerateTokenKeys, !Ref TokenKeys, !Ref TokenKeysSecretArn]
      Policies:
        - !Ref NoNetworkChanges
        - Statement:
            - {Effect: Allow, Action: [sqs:SendMessage, sqs:GetQueueAttributes], Resource: !GetAtt DeliveryQueue.Arn}
      Events:
        Resend:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /v1/email-verifications/resend}
        ResendPage:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: /confirm/resend}
        KeepActive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"keep_active": true}'}

  ServerApiFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      CodeUri: functions/server-api
      ReservedConcurrentExecutions: !If [ReserveConcurrency, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          COUNTERFOIL_QUEUE_URL: !Ref DeliveryQueue
          COUNTERFOIL_API_KEYS: !Sub
            - "{{resolve:secretsmanager:${Secret}}}"
            - Secret: !If [GenerateApiKeys, !Ref ApiKeys, !Ref ApiKeysSecretArn]
          COUNTERFOIL_SUPPORT_KEYS: !Sub
            - "{{resolve:secretsmanager:${Secret}}}"
            - Secret: !If [GenerateSupportKeys, !Ref SupportKeys, !Ref SupportKeysSecretArn]
          COUNTERFOIL_ADMIN_KEYS: !Sub
            - "{{resolve:secretsmanager:${Secret}}}"
            - Secret: !If [GenerateAdminKeys, !Ref AdminKeys, !Ref AdminKeysSecretArn]
          COUNTERFOIL_TOKEN_KEYS: !Sub
            - "{{resolve:secretsmanager:${Secret}}}"
            - Secret: !If [GenerateTokenKeys, !Ref TokenKeys, !Ref TokenKeysSecretArn]
          COUNTERFOIL_SMTP_URL: !If [HasSmtp, !Sub "{{resolve:secretsmanager:${SmtpUrlSecretArn}}}", ""]
          COUNTERFOIL_TRANSPORTS: !If [HasTransports, !Sub "{{resolve:secretsmanager:${TransportsSecretArn}}}", ""]
          COUNTERFOIL_FEEDBACK_KEYS: !If [HasFeedbackKeys, !Sub "{{resolve:secretsmanager:${FeedbackKeysSecretArn}}}", ""]
      Policies:
        - !Ref NoNetworkChanges
        - Statement:
            - {Effect: Allow, Action: [sqs:SendMessage, sqs:GetQueueAttributes], Resource: !GetAtt DeliveryQueue.Arn}
            # For the doctor, and for lifting a suppression. These two actions have no resource type.
            - {Effect: Allow, Action: [ses:GetAccount, ses:DeleteSuppressedDestination], Resource: "*"}
            - Effect: Allow
              Action: ses:GetEmailIdentity
              Resource: !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
      Events:
        # A route of its own, so that requests for unknown paths do not spend its throttle.
        Keyed:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v1/{proxy+}"}
        # Likewise, so that a provider's burst of reports does not hold up your application.
        Reports:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v1/feedback/{proxy+}"}
        ConsoleAndTheRest:
          Type: HttpApi
          Properties: {ApiId: !Ref Api}
        KeepActive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"keep_active": true}'}

  # ---- Delivery

  DeliveryQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      # Six times the sender's timeout, as Lambda advises.
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  OutboxPollerFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      CodeUri: functions/outbox-poller
      Timeout: 55
      # For all three schedules, the next run is the retry.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Environment:
        Variables:
          COUNTERFOIL_QUEUE_URL: !Ref DeliveryQueue
      Policies:
        - !Ref NoNetworkChanges
        - Statement:
            - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt DeliveryQueue.Arn}
      Events:
        EveryMinute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}

  SenderFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      CodeUri: functions/sender
      Timeout: 120
      # It wakes itself with a delayed message. Lambda would cut that chain at the sixteenth link.
      RecursiveLoop: Allow
      Environment:
        Variables:
          COUNTERFOIL_QUEUE_URL: !Ref DeliveryQueue
          COUNTERFOIL_PUBLIC_URL: !If
            - HasPublicUrl
            - !Ref PublicUrl
            - !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
          COUNTERFOIL_SES_CONFIGURATION_SET: !Ref ConfigurationSet
          COUNTERFOIL_TOKEN_KEYS: !Sub
            - "{{resolve:secretsmanager:${Secret}}}"
            - Secret: !If [GenerateTokenKeys, !Ref TokenKeys, !Ref TokenKeysSecretArn]
          COUNTERFOIL_SMTP_URL: !If [HasSmtp, !Sub "{{resolve:secretsmanager:${SmtpUrlSecretArn}}}", ""]
          COUNTERFOIL_TRANSPORTS: !If [HasTransports, !Sub "{{resolve:secretsmanager:${TransportsSecretArn}}}", ""]
      Policies:
        - !Ref NoNetworkChanges
        - Statement:
            - Effect: Allow
              Action: [sqs:SendMessage, sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt DeliveryQueue.Arn
            # The second lets a verified user back in. Neither has a resource type.
            - {Effect: Allow, Action: [ses:GetAccount, ses:DeleteSuppressedDestination], Resource: "*"}
            # Any identity, because the sandbox also checks the recipient's. The condition fixes the senders.
            - Effect: Allow
              Action: [ses:SendEmail, ses:SendRawEmail]
              Resource:
                - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/${ConfigurationSet}
              Condition:
                StringEqualsIgnoreCase:
                  ses:FromAddress: !Split
                    - ","
                    - !Sub
                      - ${Address},${BrandSenders}
                      # The bare address, from either form of MailFrom.
                      - Address: !Select [0, !Split [">", !Select [1, !Split ["<", !Sub "${MailFrom}<${MailFrom}"]]]]
            # The same senders behind any display name, in case SES leaves that in the key, and the patterns.
            - Effect: Allow
              Action: [ses:SendEmail, ses:SendRawEmail]
              Resource:
                - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/${ConfigurationSet}
              Condition:
                StringLike:
                  ses:FromAddress: !Split
                    - ","
                    - !Sub
                      - "*<${Address}>,*<${Brands}>,${BrandSenders}"
                      - Address: !Select [0, !Split [">", !Select [1, !Split ["<", !Sub "${MailFrom}<${MailFrom}"]]]]
                        Brands: !Join [">,*<", !Split [",", !Ref BrandSenders]]
      Events:
        KeepActive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"keep_active": true}'}

  # Not a SAM `SQS` event, which would let the sender read every queue in the account.
  SenderMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt DeliveryQueue.Arn
      FunctionName: !Ref SenderFunction
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: !Ref SenderInstances}

  TemplatesLayer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      LayerName: !Sub ${AWS::StackName}-templates
      # All layers share /opt, so this folder holds templates/ under a name of its own, as a link.
      ContentUri: layer
      # A rollback has to attach the previous version again.
      RetentionPolicy: Retain

  # ---- Feedback from SES

  ConfigurationSet:
    Type: AWS::SES::ConfigurationSet
    Properties:
      ReputationOptions: {ReputationMetricsEnabled: true}
      SuppressionOptions: !If [SesListIsOff, {SuppressedReasons: []}, !Ref AWS::NoValue]
      # Engagement tracking, if the account has it on, would route tokens through another host.
      VdmOptions:
        DashboardOptions: {EngagementMetrics: DISABLED}

  FeedbackDestination:
    Type: AWS::SES::ConfigurationSetEventDestination
    DependsOn: FeedbackTopicPolicy
    Properties:
      ConfigurationSetName: !Ref ConfigurationSet
      EventDestination:
        Enabled: true
        # Never click or open, for the same reason.
        MatchingEventTypes: [send, reject, delivery, deliveryDelay, bounce, complaint]
        SnsDestination: {TopicARN: !Ref FeedbackTopic}

  # Not encrypted with alias/aws/sns, which SES could not use.
  FeedbackTopic:
    Type: AWS::SNS::Topic

  FeedbackTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref FeedbackTopic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ses.amazonaws.com}
            Action: sns:Publish
            Resource: !Ref FeedbackTopic
            Condition:
              StringEquals:
                AWS:SourceAccount: !Ref AWS::AccountId
                AWS:SourceArn: !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/${ConfigurationSet}

  # No dead-letter queue: these events carry addresses.
  FeedbackFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      CodeUri: functions/feedback
      Timeout: 30
      ReservedConcurrentExecutions: !If [ReserveConcurrency, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          COUNTERFOIL_FEEDBACK_TOPIC_ARN: !Ref FeedbackTopic
      Policies: [!Ref NoNetworkChanges]
      Events:
        Ses:
          Type: SNS
          Properties: {Topic: !Ref FeedbackTopic}
        KeepActive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"keep_active": true}'}

  # ---- Webhooks, retention and migration

  NotifierFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      CodeUri: functions/notifier
      Timeout: 55
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Environment:
        Variables:
          COUNTERFOIL_WEBHOOK_URL: !Ref WebhookUrl
          COUNTERFOIL_WEBHOOK_SECRETS: !If
            - GenerateWebhookSecret
            - !Sub "whsec_{{resolve:secretsmanager:${WebhookSecret}}}"
            - !If [HasWebhook, !Sub "{{resolve:secretsmanager:${WebhookSecretsSecretArn}}}", ""]
      Policies: [!Ref NoNetworkChanges]
      Events:
        EveryMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
            State: !If [HasWebhook, ENABLED, DISABLED]

  JanitorFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      CodeUri: functions/janitor
      Timeout: 120
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Environment:
        Variables:
          COUNTERFOIL_ARCHIVE_URL: !Ref ArchiveUrl
          # So that it keeps the events that the notifier has yet to take.
          COUNTERFOIL_WEBHOOK_URL: !Ref WebhookUrl
          COUNTERFOIL_WEBHOOK_SECRETS: !If
            - GenerateWebhookSecret
            - !Sub "whsec_{{resolve:secretsmanager:${WebhookSecret}}}"
            - !If [HasWebhook, !Sub "{{resolve:secretsmanager:${WebhookSecretsSecretArn}}}", ""]
      Policies:
        - !Ref NoNetworkChanges
        - !If
          - HasArchive
          - Statement:
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub
                  - arn:${AWS::Partition}:s3:::${Folder}/*
                  - Folder: !Join ["", !Split ["s3://", !Ref ArchiveUrl]]
          - !Ref AWS::NoValue
      Events:
        EveryFiveMinutes:
          Type: Schedule
          Properties: {Schedule: rate(5 minutes)}

  MigrateFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      CodeUri: functions/migrate
      Timeout: 600
      Environment:
        Variables:
          # Fetched at each run, because RDS rotates the master password every week.
          COUNTERFOIL_ADMIN_SECRET_ARN: !If
            - OwnDatabase
            - !GetAtt Database.MasterUserSecret.SecretArn
            - !Ref AdminSecretArn
          COUNTERFOIL_ARCHIVE_URL: !Ref ArchiveUrl
          COUNTERFOIL_PUBLIC_URL: !Ref PublicUrl
          # Only to check them, since a bad one would stop the API.
          COUNTERFOIL_TRANSPORTS: !If [HasTransports, !Sub "{{resolve:secretsmanager:${TransportsSecretArn}}}", ""]
          COUNTERFOIL_FEEDBACK_KEYS: !If [HasFeedbackKeys, !Sub "{{resolve:secretsmanager:${FeedbackKeysSecretArn}}}", ""]
      Policies:
        - !Ref NoNetworkChanges
        - !If
          - HasAdminSecret
          - Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If [OwnDatabase, !GetAtt Database.MasterUserSecret.SecretArn, !Ref AdminSecretArn]
          - !Ref AWS::NoValue
      Events:
        KeepActive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"keep_active": true}'}

  # Every other function waits for this. It runs when a property changes, not when its code does.
  Migration:
    Type: Custom::Migration
    Properties:
      ServiceToken: !GetAtt MigrateFunction.Arn
      ServiceTimeout: 660
      SchemaVersion: 17
      Database: !If [OwnDatabase, !GetAtt Database.Endpoint.Address, !Ref DatabaseUrlSecretArn]
      SecretsRevision: !Ref SecretsRevision
      # Its way to Secrets Manager, and to S3 for the answer. DependsOn cannot be conditional.
      Network: !If
        - OwnDatabase
        - - !Ref SubnetARoutes
          - !Ref SubnetBRoutes
          - !Ref S3Endpoint
          - !If [OwnNat, !Ref NatRoute, !Ref SecretsManagerEndpoint]
        - []
      # A bad setting or template thus fails the deploy before a serving function gets it.
      Templates: !Ref TemplatesLayer
      Settings: [
        !Ref MailFrom, !Ref ProductName, !Ref AllowedRedirects, !Ref SesSuppressionList,
        !Ref TemplatesDir, !Ref CorsOrigins, !Ref LogoUrl, !Ref BrandColor, !Ref TrustedProxyHops,
        !Ref IpLimit, !Ref AccountLimit, !Ref CodeLimit, !Ref CodeTtl, !Ref IdempotencyTtl,
        !Ref ResponseFloor, !Ref BlockDisposable, !Ref AllowedDomains, !Ref BlockedDomains,
        !Ref SendRate, !Ref SendTimeout, !Ref SendConcurrency, !Ref WebhookEvents, !Ref Retention,
        !Ref LogLevel, !Ref EmailVerificationTtl, !Ref EmailVerificationCooldown,
        !Ref EmailVerificationLimit, !Ref EmailVerificationOnResend, !Ref EmailVerificationConfirm,
        !Ref PasswordResetTtl, !Ref PasswordResetCooldown, !Ref PasswordResetLimit,
        !Ref PasswordResetOnResend, !Ref PasswordResetConfirm, !Ref MagicLinkTtl,
        !Ref MagicLinkCooldown, !Ref MagicLinkLimit, !Ref MagicLinkOnResend, !Ref MagicLinkConfirm,
        !Ref EmailChangeTtl, !Ref EmailChangeCooldown, !Ref EmailChangeLimit,
        !Ref EmailChangeOnResend, !Ref EmailChangeConfirm, !Ref EmailChangeUndoTtl,
        !Ref EmailChangeUndoCooldown, !Ref EmailChangeUndoLimit, !Ref EmailChangeUndoOnResend,
        !Ref EmailChangeUndoConfirm, !Ref ArchiveUrl, !Ref PublicUrl, !Ref AdminSecretArn,
        !Ref DarkLogoUrl, !Ref ReplyTo, !Ref SupportUrl, !Ref Footer, !Ref AllowedDomainsFile,
        !Ref Languages, !Ref BlockedDomainsFile, !Ref SendBudget, !Ref ReturnPath, !Ref DatabaseRootsFile,
        !Ref TransportsSecretArn, !Ref FeedbackKeysSecretArn,
        !Ref AppUrl, !Ref AuditRetention, !Ref OnlySendTo, !Ref DnsResolver]

  # Lambda needs these rights to join the network. The functions' own code does not.
  NoNetworkChanges:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition:
              ArnLike: {lambda:SourceFunctionArn: !Sub "arn:${AWS::Partition}:lambda:*:*:function:*"}

  # ---- Generated secrets. They outlive the stack, since a restored database needs its token key.

  ApiKeys:
    Type: AWS::SecretsManager::Secret
    Condition: GenerateApiKeys
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GenerateSecretString: {PasswordLength: 48, ExcludeCharacters: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"}

  SupportKeys:
    Type: AWS::SecretsManager::Secret
    Condition: GenerateSupportKeys
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GenerateSecretString: {PasswordLength: 48, ExcludeCharacters: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"}

  AdminKeys:
    Type: AWS::SecretsManager::Secret
    Condition: GenerateAdminKeys
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GenerateSecretString: {PasswordLength: 48, ExcludeCharacters: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"}

  TokenKeys:
    Type: AWS::SecretsManager::Secret
    Condition: GenerateTokenKeys
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GenerateSecretString: {PasswordLength: 48, ExcludeCharacters: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"}

  # Any 48 letters and digits are valid base64. The functions put `whsec_` in front.
  WebhookSecret:
    Type: AWS::SecretsManager::Secret
    Condition: GenerateWebhookSecret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GenerateSecretString: {PasswordLength: 48, ExcludeCharacters: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"}

  DatabasePassword:
    Type: AWS::SecretsManager::Secret
    Condition: OwnDatabase
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GenerateSecretString: {PasswordLength: 48, ExcludeCharacters: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"}

  # ---- The stack's own database and network

  Database:
    Type: AWS::RDS::DBInstance
    Condition: OwnDatabase
    DeletionPolicy: Snapshot
    UpdateReplacePolicy: Snapshot
    Metadata:
      # A bare major version gets RDS's current minor, and so never goes out of date as a pinned
      # one would. The linter takes it for a retired release.
      cfn-lint: {config: {ignore_checks: [W3691]}}
    Properties:
      Engine: postgres
      # From version 15, the default parameter group refuses connections without TLS.
      EngineVersion: "17"
      DBInstanceClass: !Ref DatabaseClass
      MultiAZ: !Ref DatabaseMultiAz
      DBName: counterfoil
      Port: "5432"
      MasterUsername: counterfoil_owner
      ManageMasterUserPassword: true
      StorageType: gp3
      AllocatedStorage: "20"
      MaxAllocatedStorage: 500
      StorageEncrypted: true
      BackupRetentionPeriod: !If [HasBackupDays, !Ref DatabaseBackupDays, 7]
      DeleteAutomatedBackups: false
      CopyTagsToSnapshot: true
      PubliclyAccessible: false
      DBSubnetGroupName: !Ref DatabaseSubnets
      VPCSecurityGroups: [!Ref DatabaseSecurityGroup]

  DatabaseSubnets:
    Type: AWS::RDS::DBSubnetGroup
    Condition: OwnDatabase
    Properties:
      DBSubnetGroupDescription: Counterfoil's private subnets
      SubnetIds: [!Ref SubnetA, !Ref SubnetB]

  Vpc:
    Type: AWS::EC2::VPC
    Condition: OwnDatabase
    Properties: {CidrBlock: 10.86.0.0/16, EnableDnsSupport: true, EnableDnsHostnames: true}

  SubnetA:
    Type: AWS::EC2::Subnet
    Condition: OwnDatabase
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.86.0.0/24
      AvailabilityZone: !If
        - HasZones
        - !Select [0, !Split [",", !Sub "${AvailabilityZones},"]]
        - !Select [0, !GetAZs ""]

  SubnetB:
    Type: AWS::EC2::Subnet
    Condition: OwnDatabase
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.86.1.0/24
      AvailabilityZone: !If
        - HasZones
        - !Select [1, !Split [",", !Sub "${AvailabilityZones},"]]
        - !Select [1, !GetAZs ""]

  PrivateRoutes:
    Type: AWS::EC2::RouteTable
    Condition: OwnDatabase
    Properties: {VpcId: !Ref Vpc}

  SubnetARoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: OwnDatabase
    Properties: {SubnetId: !Ref SubnetA, RouteTableId: !Ref PrivateRoutes}

  SubnetBRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: OwnDatabase
    Properties: {SubnetId: !Ref SubnetB, RouteTableId: !Ref PrivateRoutes}

  FunctionSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: OwnDatabase
    Properties: {VpcId: !Ref Vpc, GroupDescription: Counterfoil functions}

  DatabaseSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: OwnDatabase
    Properties:
      VpcId: !Ref Vpc
      GroupDescription: PostgreSQL from the functions
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 5432, ToPort: 5432, SourceSecurityGroupId: !Ref FunctionSecurityGroup}

  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: OwnDatabase
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.s3
      VpcEndpointType: Gateway
      RouteTableIds: [!Ref PrivateRoutes]

  # Without a NAT, each other service needs an endpoint.
  EndpointSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: OwnEndpoints
    Properties:
      VpcId: !Ref Vpc
      GroupDescription: HTTPS from the functions
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 443, ToPort: 443, SourceSecurityGroupId: !Ref FunctionSecurityGroup}

  SqsEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: OwnEndpoints
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.sqs
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref SubnetA, !Ref SubnetB]
      SecurityGroupIds: [!Ref EndpointSecurityGroup]

  SesEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: OwnEndpoints
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.email
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref SubnetA, !Ref SubnetB]
      SecurityGroupIds: [!Ref EndpointSecurityGroup]

  # Used only during a deploy, so it is paid for in one zone.
  SecretsManagerEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: OwnEndpoints
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.secretsmanager
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref SubnetA]
      SecurityGroupIds: [!Ref EndpointSecurityGroup]

  InternetGateway:
    Type: AWS::EC2::InternetGateway
    Condition: OwnNat

  InternetGatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Condition: OwnNat
    Properties: {VpcId: !Ref Vpc, InternetGatewayId: !Ref InternetGateway}

  PublicSubnet:
    Type: AWS::EC2::Subnet
    Condition: OwnNat
    Properties: {VpcId: !Ref Vpc, CidrBlock: 10.86.2.0/24, AvailabilityZone: !GetAtt SubnetA.AvailabilityZone}

  PublicRoutes:
    Type: AWS::EC2::RouteTable
    Condition: OwnNat
    Properties: {VpcId: !Ref Vpc}

  PublicSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: OwnNat
    Properties: {SubnetId: !Ref PublicSubnet, RouteTableId: !Ref PublicRoutes}

  InternetRoute:
    Type: AWS::EC2::Route
    Condition: OwnNat
    DependsOn: InternetGatewayAttachment
    Properties: {RouteTableId: !Ref PublicRoutes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref InternetGateway}

  NatAddress:
    Type: AWS::EC2::EIP
    Condition: OwnNat
    DependsOn: InternetGatewayAttachment
    Properties: {Domain: vpc}

  Nat:
    Type: AWS::EC2::NatGateway
    Condition: OwnNat
    DependsOn: [InternetRoute, PublicSubnetRoutes]
    Properties: {SubnetId: !Ref PublicSubnet, AllocationId: !GetAtt NatAddress.AllocationId}

  NatRoute:
    Type: AWS::EC2::Route
    Condition: OwnNat
    Properties: {RouteTableId: !Ref PrivateRoutes, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref Nat}

  # ---- Logs, alarms and the dashboard. docs/alarms.md says what to do about each alarm.

  # One group for all functions, so that one query follows a receipt through them.
  FunctionLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  AccessLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  OldestDueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An email has waited more than five minutes to be sent.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: !Ref AWS::StackName
      MetricName: oldest_due_seconds
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      EvaluationPeriods: 2
      TreatMissingData: notBreaching

  SilentPollerAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The poller has not finished a run for five minutes, so nothing is retried.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: !Ref AWS::StackName
      MetricName: poller_runs
      Statistic: Sum
      Period: 60
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 5
      TreatMissingData: breaching
    DependsOn: OutboxPollerFunction

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The sender gave up on a queue message.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  # With a second transport mail still leaves, so no other alarm would tell.
  PausedTransportAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A transport was paused, or failed its probe, three times in fifteen minutes.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: !Ref AWS::StackName
      MetricName: transport_pauses
      Statistic: Sum
      Period: 900
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  # The gateway's count, unlike our own, includes functions that crash or are throttled.
  ServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API gave five or more 5xx answers in five minutes.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 4
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  SenderErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The sender function failed three times in fifteen minutes.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref SenderFunction}]
      Statistic: Sum
      Period: 900
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  # A throttled invocation is no error, and writes no log line.
  SenderThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda had no instance to spare for the sender.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref SenderFunction}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  FeedbackErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The feedback function failed three times in fifteen minutes.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref FeedbackFunction}]
      Statistic: Sum
      Period: 900
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  NotifierErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The notifier function failed three times in fifteen minutes.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref NotifierFunction}]
      Statistic: Sum
      Period: 900
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  JanitorErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The janitor function failed three times in fifteen minutes.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref JanitorFunction}]
      Statistic: Sum
      Period: 900
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  FailedDeliveriesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Five or more emails were given up on in an hour.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: !Ref AWS::StackName
      MetricName: delivery_failed
      Statistic: Sum
      Period: 3600
      ComparisonOperator: GreaterThanThreshold
      Threshold: 4
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  RefusedRequestsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Twenty or more requests for an email were refused in an hour.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: !Ref AWS::StackName
      MetricName: request_refused
      Statistic: Sum
      Period: 3600
      ComparisonOperator: GreaterThanThreshold
      Threshold: 19
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  SpentBudgetAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: SendBudget is spent, so no unverified address gets mail.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: !Ref AWS::StackName
      MetricName: decision_suppressed_budget
      Statistic: Sum
      Period: 900
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  AbandonedWebhooksAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A webhook was given up on after three days of retries.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: !Ref AWS::StackName
      MetricName: webhook_abandoned
      Statistic: Sum
      Period: 3600
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  BouncesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRatioAlarms
    Properties:
      AlarmDescription: More than 4% of an hour's emails bounced.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Metrics:
        - Id: share
          Expression: !Sub IF(delivery_sent >= ${AlarmMinimumVolume}, FILL(delivery_bounced, 0) / delivery_sent, 0)
        - Id: delivery_bounced
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: delivery_bounced}
            Period: 3600
            Stat: Sum
        - Id: delivery_sent
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: delivery_sent}
            Period: 3600
            Stat: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.04
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  ComplaintsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRatioAlarms
    Properties:
      AlarmDescription: More than 0.1% of a day's emails were reported as spam.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Metrics:
        - Id: share
          Expression: !Sub IF(delivery_sent >= ${AlarmMinimumVolume}, FILL(delivery_complained, 0) / delivery_sent, 0)
        - Id: delivery_complained
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: delivery_complained}
            Period: 86400
            Stat: Sum
        - Id: delivery_sent
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: delivery_sent}
            Period: 86400
            Stat: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.001
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  ExpiredAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRatioAlarms
    Properties:
      AlarmDescription: More than 20% of the links and codes presented in an hour had expired.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Metrics:
        - Id: share
          Expression: !Sub IF(uses >= ${AlarmMinimumVolume}, FILL(expired, 0) / uses, 0)
        - Id: uses
          ReturnData: false
          Expression: FILL(consumed, 0) + FILL(replayed, 0) + FILL(rejected, 0)
        - Id: expired
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: expired}
            Period: 3600
            Stat: Sum
        - Id: consumed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: consumed}
            Period: 3600
            Stat: Sum
        - Id: replayed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: replayed}
            Period: 3600
            Stat: Sum
        - Id: rejected
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: rejected}
            Period: 3600
            Stat: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.2
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  ReplayedAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRatioAlarms
    Properties:
      AlarmDescription: More than half of the links and codes presented in an hour were repeats.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Metrics:
        - Id: share
          Expression: !Sub IF(uses >= ${AlarmMinimumVolume}, FILL(replayed, 0) / uses, 0)
        - Id: uses
          ReturnData: false
          Expression: FILL(consumed, 0) + FILL(replayed, 0) + FILL(rejected, 0)
        - Id: replayed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: replayed}
            Period: 3600
            Stat: Sum
        - Id: consumed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: consumed}
            Period: 3600
            Stat: Sum
        - Id: rejected
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: rejected}
            Period: 3600
            Stat: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.5
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  RateLimitedAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRatioAlarms
    Properties:
      AlarmDescription: More than 10% of requests were rate limited for fifteen minutes.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Metrics:
        - Id: share
          Expression: !Sub IF(requests >= ${AlarmMinimumVolume}, FILL(rate_limited, 0) / requests, 0)
        - Id: rate_limited
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: rate_limited}
            Period: 900
            Stat: Sum
        - Id: requests
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: requests}
            Period: 900
            Stat: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  ConflictsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRatioAlarms
    Properties:
      AlarmDescription: More than 5% of requests met a conflict for fifteen minutes.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Metrics:
        - Id: share
          Expression: !Sub IF(requests >= ${AlarmMinimumVolume}, FILL(conflicts, 0) / requests, 0)
        - Id: conflicts
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: conflicts}
            Period: 900
            Stat: Sum
        - Id: requests
          ReturnData: false
          MetricStat:
            Metric: {Namespace: !Ref AWS::StackName, MetricName: requests}
            Period: 900
            Stat: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.05
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub
        - |
          {"widgets": [
            {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
              "${OldestDueAlarm.Arn}", "${SilentPollerAlarm.Arn}", "${DeadLettersAlarm.Arn}",
              "${ServerErrorsAlarm.Arn}", "${SenderErrorsAlarm.Arn}", "${FeedbackErrorsAlarm.Arn}",
              "${NotifierErrorsAlarm.Arn}", "${JanitorErrorsAlarm.Arn}", "${SenderThrottlesAlarm.Arn}",
              "${RefusedRequestsAlarm.Arn}", "${SpentBudgetAlarm.Arn}",
              "${PausedTransportAlarm.Arn}", "${FailedDeliveriesAlarm.Arn}", "${AbandonedWebhooksAlarm.Arn}"${Ratios}]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "From queued to used", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["${AWS::StackName}", "decision_queued"],
                ["${AWS::StackName}", "delivery_sent"],
                ["${AWS::StackName}", "delivery_delivered"],
                ["${AWS::StackName}", "consumed"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Oldest unsent email, seconds", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
                ["${AWS::StackName}", "oldest_due_seconds"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Delivery trouble", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["${AWS::StackName}", "transport_pauses"],
                ["${AWS::StackName}", "delivery_deferred"],
                ["${AWS::StackName}", "delivery_bounced"],
                ["${AWS::StackName}", "delivery_complained"],
                ["${AWS::StackName}", "delivery_failed"],
                ["${AWS::StackName}", "delivery_skipped"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Emails held back", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["${AWS::StackName}", "request_refused"],
                ["${AWS::StackName}", "decision_suppressed_cooldown"],
                ["${AWS::StackName}", "decision_suppressed_rate_limit"],
                ["${AWS::StackName}", "decision_suppressed_budget"],
                ["${AWS::StackName}", "decision_suppressed_undeliverable"],
                ["${AWS::StackName}", "decision_suppressed_address_policy"],
                ["${AWS::StackName}", "decision_suppressed_already_verified"],
                ["${AWS::StackName}", "decision_suppressed_email_taken"],
                ["${AWS::StackName}", "decision_suppressed_suspended"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Links and codes", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["${AWS::StackName}", "consumed"],
                ["${AWS::StackName}", "replayed"],
                ["${AWS::StackName}", "rejected"],
                ["${AWS::StackName}", "expired"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["${AWS::StackName}", "requests"],
                ["${AWS::StackName}", "rate_limited"],
                ["${AWS::StackName}", "conflicts"],
                ["${AWS::StackName}", "server_errors"],
                ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
                ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "API latency, p99", "region": "${AWS::Region}", "stat": "p99", "metrics": [
                ["AWS/ApiGateway", "Latency", "ApiId", "${Api}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Instances, each with a database connection", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
                ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ConsumeFunction}"],
                ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ResendFunction}"],
                ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ServerApiFunction}"],
                ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${OutboxPollerFunction}"],
                ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${SenderFunction}"],
                ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${FeedbackFunction}"],
                ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${NotifierFunction}"],
                ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${JanitorFunction}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Webhooks", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["${AWS::StackName}", "webhook_delivered"],
                ["${AWS::StackName}", "webhook_deferred"],
                ["${AWS::StackName}", "webhook_abandoned"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Retention", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
                ["${AWS::StackName}", "sweep_failures"],
                ["${AWS::StackName}", "archive_failures"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "The region's Lambda quota", "region": "${AWS::Region}", "metrics": [
                ["AWS/Lambda", "ConcurrentExecutions", {"stat": "Maximum"}],
                ["AWS/Lambda", "Throttles", {"stat": "Sum"}]]}}
          ]}
        - Ratios: !If
            - HasRatioAlarms
            - !Sub >-
              , "${BouncesAlarm.Arn}", "${ComplaintsAlarm.Arn}", "${ExpiredAlarm.Arn}",
              "${ReplayedAlarm.Arn}", "${RateLimitedAlarm.Arn}", "${ConflictsAlarm.Arn}"
            - ""

Outputs:
  Url:
    Description: The base URL of the API. The support console is at /console.
    Value: !If [HasPublicUrl, !Ref PublicUrl, !Sub "https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}"]
  ApiKeyCommand:
    Description: Prints your application's key.
    Value: !Sub
      - aws secretsmanager get-secret-value --region ${AWS::Region} --query SecretString --output text --secret-id ${Secret}
      - Secret: !If [GenerateApiKeys, !Ref ApiKeys, !Ref ApiKeysSecretArn]
  SupportKeyCommand:
    Description: Prints the key for the support console.
    Value: !Sub
      - aws secretsmanager get-secret-value --region ${AWS::Region} --query SecretString --output text --secret-id ${Secret}
      - Secret: !If [GenerateSupportKeys, !Ref SupportKeys, !Ref SupportKeysSecretArn]
  AdminKeyCommand:
    Description: Prints the key that makes other keys and reads the audit trail.
    Value: !Sub
      - aws secretsmanager get-secret-value --region ${AWS::Region} --query SecretString --output text --secret-id ${Secret}
      - Secret: !If [GenerateAdminKeys, !Ref AdminKeys, !Ref AdminKeysSecretArn]
  WebhookSecretCommand:
    Condition: GenerateWebhookSecret
    Description: Prints the secret with which your receiver checks webhooks.
    Value: !Sub echo whsec_$(aws secretsmanager get-secret-value --region ${AWS::Region} --query SecretString --output text --secret-id ${WebhookSecret})
  GatewayUrl:
    Description: The API's own URL, for a proxy at PublicUrl to forward to.
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  CustomDomainTarget:
    Condition: HasCustomDomain
    Description: Point a CNAME or alias record for PublicUrl's host here.
    Value: !GetAtt CustomDomain.RegionalDomainName
  AlarmTopicArn:
    Description: Subscribe your pager or chat to this topic.
    Value: !Ref AlarmTopic
  DashboardUrl:
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards:name=${Dashboard}
  LogGroup:
    Value: !Ref FunctionLogs
