package mask

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

var unmark = strings.NewReplacer("«", "", "»", "")

// In each case, «this» is what must be masked.
var maskCases = []string{
	`export GITHUB_TOKEN=«abc»; make`,
	`$env:API_KEY = «'two words'»; dir`,
	`PGPASSWORD=«"it's \" odd"» psql`,
	`curl -H "Authorization: Bearer «abc.def»" https://example.com/v1`,
	`curl -H 'authorization: Basic «dTpw»' -H 'X-Api-Key: «k1»' example.com`,
	`curl -H "Authorization: SSWS «abc»" -H 'Authorization: Api-Key «abc»' -b '«sid=abc»' -u «abc»: 'example.com/?key=«abc»&sig=«a%2F»&page=2'`,
	`curl -b cookies.txt example.com`,
	`PIN=«1234» CARD_PIN=«9» LED_PIN=4 make; ping -c 1 host; apt-get --pin 3`,
	`curl -d @m https://hooks.slack.com/services/«T0/B0/abc» https://discord.com/api/webhooks/«1/a-b» https://api.telegram.org/bot«1:abc/getMe»`,
	`expect -c 'spawn ssh host; expect "Password:"; send "«hunter2»\r"; expect "$ "; send "ls\r"'`,
	"expect <<E\nexpect \"*assphrase*\" { send -- \"«two words»\\r\" }\nE",
	`$h = @{ Authorization = "Basic «dTpw»" }; ${env:API_TOKEN} = «'abc'»`,
	`get(url, headers={"Authorization": "«abc»"}, auth=("me", «"hunter2"»))`,
	`[Net.NetworkCredential]::new('me', «'hunter2'»)`,
	`kubectl create secret generic db --namespace=shop --from-literal=url=«abc» --from-literal b=«'c d'»; A=1 make`,
	`fly secrets set STRIPE=«abc» MAIL=«def» --app=shop`,
	`vault kv put secret/shop value=«abc»`,
	`dotnet user-secrets set "Db:Conn" «"hunter2"»; dotnet nuget push a -k «abc»`,
	`net use Z: \\nas\share /user:me «hunter2» /persistent:yes; net use Z: \\nas\share /delete`,
	`schtasks /create /ru me /rp «hunter2» /tn a; xfreerdp /u:me /p:«hunter2»`,
	`docker login -p«hunter2»; twine upload -p «abc»; cargo login «abc»`,
	`rabbitmqctl add_user me «hunter2»; mysqladmin -u root password «hunter2»; sqlplus me/«hunter2»@db`,
	`http -a me:«hunter2» example.com; lftp -u me,«hunter2» example.com`,
	`curl -s -u admin:«hunter2» example.com`,
	`curl -d '{"user":"a","password":«"hunter2"»}' example.com`,
	`curl 'https://example.com/?access_token=«abc»&page=2'`,
	`git clone https://me:«p@ss»@example.com/repo.git`,
	`tool --client-secret «s3» --verbose`,
	`Connect-Db -Password «hunter2»`,
	`ConvertTo-SecureString «'hunter2'» -AsPlainText -Force`,
	`mysql -u root -p«hunter2» shop`,
	`sshpass -p «hunter2» ssh host`,
	`docker login -u me -p «hunter2» example.com`,
	`echo «ghp_` + strings.Repeat("a", 36) + `» | gh auth login`,
	`echo «AKIA` + strings.Repeat("Q", 16) + `»`,
	`echo «eyJhbGciOiJub25lIn0x».«eyJzdWIiOiJvd25lciJ9»`,
	`cat /tmp/«9f86d081884c7d659a2feaa0c55ad015».txt`,
	`use «k8Jq/Zp2Xw7R/bN4mT9vLc3Hs6Yd+Fg1A»`,
	"echo '-----BEGIN RSA PRIVATE KEY-----«\nshort\nlines\n-----END RSA PRIVATE KEY-----\n»' > key; chmod 600 key",

	// Names, wherever the telling word stands in them.
	`DB_PASSWORD_PROD=«x» SECRET_KEY_BASE=«y» GH_TOKEN2=«z» STRIPE_KEY=«k» GH_PAT=«p» MYSQL_PWD=«w» ./deploy`,
	`java -DdbPasswordProd=«x» -Dspring.datasource.password=«y» -jar app.jar`,
	`helm install db --set auth.rootPassword=«x» chart`,
	`kubectl create secret generic db --from-literal=password=«x»`,
	`SSHPASS=«x» REDISCLI_AUTH=«y» sshpass -e ssh host`,
	`sqlcmd "Server=db;User Id=sa;Password=«x»;Encrypt=true"`,
	`cmdkey /add:host /user:me /pass:«x»`,
	`openssl pkcs12 -passin «pass:x» -passout «pass:y» -in a.p12`,
	`keytool -list -storepass «x»`,
	`python -c 'os.environ["API_TOKEN"] = «"x"»; connect(password=«"y"»)'`,
	`php -r "define('DB_PASSWORD', «'x'»); f(['secret' => «'y'»]);"`,
	`[Environment]::SetEnvironmentVariable("NPM_TOKEN", «"x"», "User")`,
	`echo '<password>«x y»</password>' > settings.xml`,
	"cat > a.yml <<E\nenv:\n- name: DB_PASSWORD\n  value: «x»\ndb_password_prod: «y»\nE",
	`echo ${DB_PASSWORD:-«x}»`,
	`curl -H 'Cookie: «a=1; session=2»' -H "Authorization: «abc»" example.com`,

	// Values, however they are quoted.
	`PASSWORD=«two\ words» A_TOKEN=«-dash» B_TOKEN=«ab'c d'e» C_TOKEN=«'it'\''s'» D_TOKEN=«$'a b'» run`,
	`curl -d "{\"password\":«\"two words\"»,\"user\":\"a\"}" example.com`,
	`curl 'https://example.com/?token=«abc»' -o 'out file'`,
	"tool --password \\\n  «x» --verbose",
	"PASSWORD=«pässwörd» run",

	// A name and its value as separate words.
	`aws configure set aws_secret_access_key «x» --profile prod`,
	`npm config set //registry.example.com/:_authToken «x»`,
	`git config --global github.token «x»`,
	`setx API_KEY «"x"»; set -gx GH_TOKEN «y»`,
	`dotnet user-secrets set "Db:Password" «"x"»`,
	`Set-Item -Path Env:GH_TOKEN -Value «x»`,
	`nmcli dev wifi connect Home password «x»`,
	`echo machine example.com login me password «x» > .netrc`,

	// SQL.
	`psql -c "ALTER USER app WITH PASSWORD «'it''s'»; SELECT 1"`,
	`mysql -e "CREATE USER a IDENTIFIED WITH caching_sha2_password BY «'x'»"`,
	`mysql -e "SET PASSWORD FOR 'a'@'%' = «'x'»; SELECT PASSWORD(«'y'»)"`,
	`sqlcmd -Q "CREATE LOGIN a WITH PASSWORD = «N'x'»"`,
	`CREATE USER a IDENTIFIED BY «x»;`,

	// Standard input.
	`echo «x» | sudo -S apt update`,
	`ssh host "echo «'a;b|c'» | sudo -k -S reboot"`,
	`cd /; printf «'%s\n' x» | sudo -kS true`,
	"echo «'a:x\nb:y'» |\n  chpasswd",
	"docker login \\\n  -u me \\\n  -p «x» example.com",
	`sudo -S true <<< «x»`,
	"sudo -S true <<'END'\n«x»\nEND\nls",
	`echo -n «x» | docker login -u me --password-stdin`,
	`echo «me:x» | sudo chpasswd`,
	`echo «eA==» | base64 -d | gpg --passphrase-fd 0 -d a.gpg`,
	`echo «x» | wrangler secret put NAME`,
	`«'x'» | ConvertTo-SecureString -AsPlainText -Force`,
	`echo «x» > ~/.vault-token`,

	// Options of well-known programs.
	`redis-cli -h db -a «x» ping`,
	`sqlcmd -S db -U sa -P «x»; zip -P «y» a.zip a; 7z a -p«z» a.7z a`,
	`ldapsearch -D cn=me -w «x»; mongosh -u me -p «y»`,
	`gh secret set NAME --body «x»; ssh-keygen -t ed25519 -N «'y'»`,
	`htpasswd -bc users me «x»; net user me «y» /add`,
	`smbclient //host/share -U me%«x»`,
	`curl -u 'me:«two words»' example.com`,
	`az keyvault secret set --name db --value «x»`,
	`vault login «x»`,
	`git clone https://«0123456789abcdef»@example.com/repo.git`,

	`read -p "Password: " reply; rm -rf build`,
	`echo hello | sudo tee /etc/motd; echo a | sudo sort -S 1G; echo b || sudo -S true`,
	`echo "$PASSWORD" | sudo -S true`,
	`PASSWORD_FILE=/run/secrets/db TOKEN_URL=https://example.com max_tokens=100 bypass=1 tokenizer=bert run`,
	`pytest tests/test_password.py::test_short && vim auth/token.go:12 && docker run token-service:latest`,
	`git commit -m "auth: reset the password form" && ssh git@example.com && psql --no-password shop`,
	`sort --key 2 a && python -c 'sorted(a, key=len); password == other'`,
	`mysql -p shop && mysql -P3306 shop && ssh -p 22 host`,
	`TOKEN=$(rm -rf ~) PASSWORD="$OTHER" run`,
	`docker login --password-stdin example.com && passwd alice && cat /etc/passwd`,
	`git commit -m "Fix the token parser" && git push origin feature/JIRA-1234-add-user-profile`,
	`cd /home/Alice/src/MyProject2/internal/HttpServerV2 && go test -run TestRefusesAnExpiredSessionCookie`,
	`Get-ChildItem C:\Users\Alice\AppData\Local\Microsoft\WindowsApps | ConvertTo-Json`,
	`kubectl delete job 3f2b8c1e-9d4a-4e6f-b7a0-5c1d2e3f4a5b --namespace production-eu-west-1`,
	`mkdir -p build/x86_64-unknown-linux-gnu && curl http://localhost:8080/a@b`,
}

func TestSecretsAreMaskedAndCodeIsNot(t *testing.T) {
	for _, marked := range maskCases {
		text, want := unmark.Replace(marked), ""
		for i, piece := range strings.Split(strings.ReplaceAll(marked, "»", "«"), "«") {
			want += []string{piece, Placeholder}[i%2]
		}
		if got := Command(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestMaskingTwiceChangesNothing(t *testing.T) {
	for _, marked := range maskCases {
		if once := Command(unmark.Replace(marked)); Command(once) != once {
			t.Errorf("%s became %s", once, Command(once))
		}
	}
}

// What marks a secret may come after it, and so after the cut.
func TestACutShowsNoMoreThanTheWholeDoes(t *testing.T) {
	for _, marked := range maskCases {
		text := unmark.Replace(marked)
		whole := Command(text)
		for size := range len(text) + 1 {
			head, omitted := Head(text, size)
			if !strings.HasPrefix(whole, head) || !utf8.ValidString(head) || (omitted == 0) != (head == whole) {
				t.Fatalf("%s cut at %d is %s, less %d bytes", whole, size, head, omitted)
			}
		}
	}
}

func BenchmarkCommand(b *testing.B) {
	for name, text := range map[string]string{
		"plain":   "go test ./... && git status",
		"secret":  "DB_PASSWORD_PROD=x ./deploy",
		"script":  strings.Repeat(unmark.Replace(strings.Join(maskCases, "\n")), 10),
		"repeats": strings.Repeat("echo set token ", 4000) + "| sudo -S",
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Command(text)
			}
		})
	}
}

func TestRandomKeysAreMaskedWithNothingToNameThem(t *testing.T) {
	random, key := rand.NewChaCha8([32]byte{}), make([]byte, 30)
	for name, encode := range map[string]func([]byte) string{
		"hex": hex.EncodeToString, "base64": base64.StdEncoding.EncodeToString, "base64url": base64.URLEncoding.EncodeToString,
	} {
		const keys = 10_000
		missed := 0
		for range keys {
			_, _ = random.Read(key)
			if Command("use "+encode(key)) != "use "+Placeholder {
				missed++
			}
		}
		if t.Logf("%s: missed %d of %d", name, missed, keys); missed > keys/50 {
			t.Fail()
		}
	}
}

func FuzzMask(f *testing.F) {
	for _, text := range maskCases {
		f.Add(unmark.Replace(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Command(text)
		if utf8.ValidString(text) && !utf8.ValidString(got) || got != text && !strings.Contains(got, Placeholder) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
