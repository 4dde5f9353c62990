// The well-known files that hold a person's keys and logins.
import { delimiter, isAbsolute, join } from 'node:path'
import { entriesOf } from './paths.js'

const browsers = [
  'google-chrome',
  'google-chrome-beta',
  'chromium',
  'BraveSoftware',
  'microsoft-edge',
  'vivaldi',
]
const macBrowsers = ['Google/Chrome', 'Chromium', 'BraveSoftware', 'Microsoft Edge', 'Firefox', 'Arc']

/** In the home folder. An agent's folder also has skills and scripts, so only its logins are listed. */
const inHome = [
  ['.gnupg', '.password-store', '.aws', '.azure', '.oci', '.kube', '.docker/config.json', '.vault-token'],
  ['.terraform.d/credentials.tfrc.json', '.git-credentials', '.netrc'],
  ['.claude/.credentials.json', '.claude.json', '.claude.json.backup', '.claude/backups', '.codex/auth.json'],
  ['.gemini/oauth_creds.json', '.gemini/.env'],
  ['.mozilla', 'snap/firefox/common/.mozilla', 'snap/chromium/common/chromium'],
  ['.var/app/org.mozilla.firefox', '.var/app/com.google.Chrome', '.var/app/org.chromium.Chromium'],
  ['Library/Keychains', 'Library/Cookies', 'Library/Safari'],
  macBrowsers.map((name) => `Library/Application Support/${name}`),
].flat()
const inConfig = [
  ['gcloud', 'doctl', 'containers/auth.json', 'git/credentials', 'gh/hosts.yml', 'hub', 'glab-cli'],
  ['github-copilot', 'cursor/auth.json', 'mozilla', 'opera', ...browsers],
].flat()
const inData = ['keyrings', 'kwalletd', 'opencode/auth.json']

/** The variables that move them, each with the names below the path that it gives. */
const moved = {
  GNUPGHOME: [''],
  AWS_SHARED_CREDENTIALS_FILE: [''],
  AWS_CONFIG_FILE: [''],
  AWS_WEB_IDENTITY_TOKEN_FILE: [''],
  AZURE_CONFIG_DIR: [''],
  CLOUDSDK_CONFIG: [''],
  GOOGLE_APPLICATION_CREDENTIALS: [''],
  KUBECONFIG: [''],
  REGISTRY_AUTH_FILE: [''],
  NETRC: [''],
  DOCKER_CONFIG: ['config.json'],
  GH_CONFIG_DIR: ['hosts.yml'],
  CLAUDE_CONFIG_DIR: ['.credentials.json', '.claude.json', '.claude.json.backup', 'backups'],
  CODEX_HOME: ['auth.json'],
  XDG_CONFIG_HOME: inConfig,
  XDG_DATA_HOME: inData,
}

/** A key can have any name, so all else in ~/.ssh counts as one. */
const publicInSsh = /^(?:config|conf\.d|known_hosts|authorized_keys|allowed_signers)|\.pub$/

export function credentialFiles(home: string): string[] {
  const below = (folder: string, names: string[]) => names.map((name) => join(folder, name))
  const ssh = join(home, '.ssh')
  return [
    ...entriesOf(ssh).flatMap(({ name }) => (publicInSsh.test(name) ? [] : join(ssh, name))),
    ...below(home, inHome),
    ...below(join(home, '.config'), inConfig),
    ...below(join(home, '.local/share'), inData),
    ...Object.entries(moved).flatMap(([variable, names]) =>
      (process.env[variable]?.split(delimiter) ?? [])
        .filter(isAbsolute)
        .flatMap((path) => below(path, names)),
    ),
  ].filter((path) => !path.startsWith('/dev/'))
}
