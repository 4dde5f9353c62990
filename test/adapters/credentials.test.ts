import { afterEach, describe, expect, test, vi } from 'vitest'
import { passEnvField } from '../../adapters/credentials/pass-env.js'
import { check } from '../../adapters/options/schema.js'
import { redact, withoutCredentials } from '../../adapters/credentials/withhold.js'

afterEach(() => void vi.unstubAllEnvs())

const words = (text: string) => text.trim().split(/\s+/)
const lines = (text: string) => text.trim().split(/\n\s*/)

function withheldOf(env: Record<string, string>, passEnv?: string[]): string[] {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  const withheld = withoutCredentials(passEnv)
  return Object.keys(env).filter((name) => name in withheld)
}
const named = (names: string[]) => Object.fromEntries(names.map((name) => [name, 'some-value']))

// Model-labelled.
const credentials = words(`
  MYSQL_PWD DB_PASS GITHUB_PAT GPG_PASSPHRASE NPM_CONFIG__AUTH PGPASSWORD APIKEY npm_config_//host/:_authToken
  npm_config_//host/:_password ANTHROPIC_API_KEY OPENAI_API_KEY CLAUDE_CODE_OAUTH_TOKEN AWS_ACCESS_KEY_ID
  AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK AWS_WEB_IDENTITY_TOKEN_FILE GH_TOKEN
  AWS_CONTAINER_CREDENTIALS_FULL_URI GOOGLE_APPLICATION_CREDENTIALS GCLOUD_KEYFILE_JSON AZURE_CLIENT_SECRET
  AZURE_DEVOPS_EXT_PAT SYSTEM_ACCESSTOKEN COSMOS_PRIMARY_KEY NODE_AUTH_TOKEN YARN_NPM_AUTH_IDENT COMPOSER_AUTH
  DOCKER_AUTH_CONFIG REDISCLI_AUTH BASIC_AUTH AUTH_HEADER HTTP_AUTHORIZATION SSHPASS SMTP_PASS RABBITMQ_DEFAULT_PASS
  DB_PASS_PROD DBPASS DB_PW DB_PWD KEYSTOREPASS ANDROID_KEYSTORE_BASE64 KEYCLOAK_ADMIN_PASSWORD KEYCLOAK_CLIENT_SECRET
  MONKEY_API_KEY VALKEY_PASSWORD SECRET_KEY_BASE RAILS_MASTER_KEY SECRETKEY ACCESSKEYID APIKEYPROD API_KEYS API_TOKENS
  TOKEN2 KEY1 TF_TOKEN_app_terraform_io TF_VAR_db_password ORG_GRADLE_PROJECT_signingKey NGROK_AUTHTOKEN TS_AUTHKEY
  SSH_PRIVATE_KEY SOPS_AGE_KEY BORG_PASSPHRASE CI_JOB_JWT RELEASE_COOKIE BW_SESSION OP_SESSION_work DEPLOY_CREDS
  WALLET_MNEMONIC WIFI_PSK MAX_BOT_TOKEN NO_REPLY_PASSWORD VERCEL_AUTOMATION_BYPASS_SECRET PAGERDUTY_ROUTING_KEY
  POETRY_PYPI_TOKEN_PYPI CARGO_REGISTRY_TOKEN LDAP_BIND_PASSWD ConnectionStrings__Password clientSecret t_secret
  JWT_SECRET_BACKEND STRIPE_KEY_LIVE_MODE API_KEY_EU_REGION CLIENT_SECRET_MS ENCRYPTIONKEYPROD GPG_KEYRING_BASE64
`)
const ordinary = words(`
  KEYCLOAK_URL KEYCLOAK_REALM MAX_TOKENS MONKEY_MODE MONKEY TOKENIZERS_PARALLELISM PWD OLDPWD PATH SSH_AUTH_SOCK
  GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL XAUTHORITY GIT_ASKPASS SSH_ASKPASS PYTHONPATH LD_LIBRARY_PATH PATTERN COMPASS_URL
  CLAUDE_CODE_MAX_OUTPUT_TOKENS MAX_THINKING_TOKENS maxTokens TOKEN_LIMIT TIKTOKEN_CACHE_DIR ACCESS_TOKEN_EXPIRE_MINUTES
  OAUTH_TOKEN_URL AUTH_DOMAIN AUTH0_DOMAIN NEXTAUTH_URL SKIP_AUTH CLAUDE_CODE_SKIP_BEDROCK_AUTH npm_config_always_auth
  KEYBOARD_LAYOUT KEYMAP KEYTIMEOUT KEYWORDS HOTKEY VALKEY_URL KEYDB_HOST CASSANDRA_KEYSPACE PYTHON_KEYRING_BACKEND
  GNOME_KEYRING_CONTROL AZURE_KEY_VAULT_URL REDIS_KEY_PREFIX SSH_PUBLIC_KEY STRIPE_PUBLISHABLE_KEY PASSWORD_MIN_LENGTH
  PASSWORD_STORE_DIR SECRET_NAME PASSENGER_APP_ENV BYPASS_CACHE PASS_THROUGH JWT_ISSUER COOKIE_DOMAIN XDG_SESSION_ID
  DBUS_SESSION_BUS_ADDRESS AWS_PROFILE AWS_REGION NODE_EXTRA_CA_CERTS SSL_CERT_FILE GPG_TTY npm_package_keywords_0
  MONKEYPATCH UV_KEYRING_PROVIDER CLAUDE_CODE_API_KEY_HELPER_TTL_MS
`)

describe('a variable', () => {
  test('whose words name a credential is withheld', () => {
    expect(withheldOf(named(credentials))).toEqual(credentials)
  })

  test('whose name only resembles that of a credential is passed on', () => {
    expect(withheldOf({ ...named(ordinary), ALLOW_EMPTY_PASSWORD: 'true' })).toEqual([])
  })

  test('whose value carries a credential is withheld', () => {
    const env = {
      DATABASE_URL: 'postgres://u:p@h',
      REDIS_URL: 'redis://:made-up@h:6379/0',
      JDBC_URL: 'jdbc:postgresql://h/db?user=u&password=made-up',
      STORAGE: 'AccountName=a;AccountKey=bWFkZS11cA==',
      OTEL_EXPORTER_OTLP_HEADERS: 'api-key=made-up',
      DEPLOY: 'ghp_madeUp0123456789',
      IDENTITY: '-----BEGIN PRIVATE KEY-----\nbWFkZS11cA==',
    }
    expect(withheldOf(env)).toEqual(Object.keys(env))
  })

  test('is passed on if its value carries none, or if it is the way to the network', () => {
    const env = {
      DATABASE_URL: 'postgres://u@h:5432/db?sslmode=require',
      APP_URL: 'http://localhost:3000?to=ada@example.com',
      VIRTUAL_ENV: '/home/ada/sk-learn-notes/.venv',
      HTTPS_PROXY: 'http://u:p@proxy:3128',
      PIP_INDEX_URL: 'https://u:p@packages.example/simple',
      npm_config_proxy: 'http://u:p@proxy:3128',
    }
    expect(withheldOf(env)).toEqual([])
  })
})

describe('passEnv', () => {
  test('passes whole names and patterns, and nothing else', () => {
    const env = named(words('AWS_SECRET_ACCESS_KEY MY_AWS_KEY A_TOKEN A_TOKEN_2 B_PASS a.b_key aXb_key'))
    const withheld = withheldOf(env, ['AWS_*', 'A_TOKEN', '*_PASS', 'a.b_key'])
    expect(withheld).toEqual(['MY_AWS_KEY', 'A_TOKEN_2', 'aXb_key'])
  })

  test('refuses an entry with a value, and does not repeat the value', () => {
    expect(() => check('--pass-env', passEnvField, ['AWS_*', 'NAME=made-up'])).toThrow(
      /^invalid --pass-env: expected a name, but NAME comes with a value; set it in the environment, and give NAME$/,
    )
  })

  test.for(['$NPM_TOKEN', 'A_KEY,B_KEY', 'A_KEY B_KEY', '^AWS_.*'])(
    'refuses %s, which names nothing',
    (entry) => {
      expect(() => check('passEnv', passEnvField, [entry])).toThrow(`such as AWS_*, got "${entry}"`)
    },
  )
})

describe('redact', () => {
  // What stands between « and » must go, and the rest must stay.
  test.for(
    lines(String.raw`
      curl -H "Authorization: Bearer «abc»" https://example.com
      curl -H 'authorization: basic «dTpw»' -H 'X-Api-Key: «made-up»' -H "PRIVATE-TOKEN: «abc»" example.com
      curl -H "Authorization: token «madeup»" -H 'Cookie: «a=1; sid=2»' example.com
      echo Bearer «made.up.value»
      deploy --token «abc» --password=«hunter2» --api-key '«two words»' --verbose
      curl -sS -u ada:«hunter2» example.com && curl --user "ada:«two words»" example.com
      tool -u ada:«pass» run
      TOKEN=«abc» DB_PASS="«a b»" MAX_TOKENS=5 npm test
      export GITHUB_PAT=«abc»; docker run --env=MYSQL_PWD=«abc» mysql
      git clone https://ada:«p@ss»@example.com/a.git https://«ghp_madeUp0123456789»@example.com/b.git
      curl "https://example.com/?access_token=«abc»&page=2&key=«a1b2c3d4e5»"
      curl -d '{"user":"ada","password":"«swordfish»"}' -d "{\"token\": \"«abc»\"}" example.com
      mysql -u root -p«hunter2» db; sshpass -p «hunter2» ssh -p 22 h; redis-cli -a «hunter2» ping
      docker login -u ada -p «hunter2» example.com
      npm config set //example.com/:_authToken «a1b2c3d4e5»
      echo «sk-ant-made-up-value» «AKIAMADEUP0123456789» «glpat-madeUp012345» «eyJhbGciOiJub25lIn0.e30.x»
      password: «swordfish»
    `),
  )('hides the credentials of: %s', (marked) => {
    const redacted = marked.replace(/«.*?»/g, '[redacted]')
    expect(redact(marked.replace(/[«»]/g, ''), {})).toBe(redacted)
    expect(redact(redacted, {})).toBe(redacted)
  })

  test.for(
    lines(String.raw`
      curl -H "Authorization: Bearer $TOKEN" -u "ada:$PASS" --key client.pem http://localhost:3000/a@b
      TOKEN=$(cat token.txt) deploy --token "$TOKEN" --token-file ./token --max-tokens 100
      git commit -m "auth: add Basic authentication and Bearer tokens" && git push -u origin main:main
      docker run -u 1000:1000 -p 80:80 app; docker exec -u www-data:www-data app ls; date -u +%H:%M
      sort --key 2 --key=3 file; kubectl label pod a key=value; mkdir -p sk-learn-notes pk_customers
      grep -rn "API_KEY=" src "docs"; grep API_KEY src/config.ts; rg 'token: ' -l
      gh auth login --with-token < file; docker login --password-stdin example.com; serve --no-auth public
      KEYCLOAK_URL=http://localhost:8080 MONKEY_MODE=on USE_TOKEN=true npm test -- --passWithNoTests src
      npx vitest run test/token.test.ts:12 && pytest tests/test_password.py::test_reset && cargo test token::parse
      rails credentials:edit; git clone https://x-access-token:$TOKEN@example.com/a.git
      node -e 'if (token === other) pass = 0'
    `),
  )('leaves alone: %s', (command) => {
    expect(redact(command, {})).toBe(command)
  })

  test("hides the values of the environment's credentials, and not those of its settings", () => {
    const env = { DB_PASS: 'open-sesame', MAX_TOKENS: '100000', GIT_CONFIG_KEY_0: 'user.name' }
    expect(redact('open-sesame 100000 user.name', env)).toBe('[redacted] 100000 user.name')
  })

  // In quadratic time, any one of these would outlast the test.
  test.for(['a', 'eyJ-', 'key=', '://a:', 'curl ', '--token ', 'max-', ' ', 'sk-', 'Bearer a', 'token="'])(
    'gets through 500 kB of "%s"',
    (piece) => {
      expect(redact(`${piece.repeat(500_000 / piece.length)}\n" TOKEN=abc`, {})).toMatch(
        /TOKEN=\[redacted\]$/,
      )
    },
  )
})
