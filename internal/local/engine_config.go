package local

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

// Files in the engine's folder.
const (
	engineConfigFile    = "config.xml"
	engineUsersFile     = "users.xml"
	engineListenFile    = "listen.sql"
	engineListeningFile = "listening" // written by engineListenFile unless it fails
	enginePasswordFile  = "password"
	engineLogFile       = "engine.log"
	engineLockFile      = "lock"
)

// EngineUserName is the account that may do everything.
const EngineUserName = "klaxon"

var engineFiles = template.Must(template.New("").Funcs(template.FuncMap{
	"sha256": func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) },
}).Parse(`
{{define "listen.sql"}}SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP; SELECT 1 INTO OUTFILE 'listening' TRUNCATE;
{{end}}

{{define "config.xml"}}<!-- Rewritten at every start. Put your own settings in config.d/. -->
<clickhouse>
  <path>{{html .Dir}}/data/</path>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>{{.TCPPort}}</tcp_port>
  <http_port>{{.HTTPPort}}</http_port>
  <users_config>users.xml</users_config>
  <log-level>warning</log-level>
  <!-- A server's defaults. The library's own pools are too small to run mutations or TTL merges. -->
  <background_pool_size>16</background_pool_size>
  <background_common_pool_size>8</background_common_pool_size>
  <background_schedule_pool_size>64</background_schedule_pool_size>
  {{.ExtraConfig}}
</clickhouse>
{{end}}

{{define "users.xml"}}<!-- Rewritten at every start. Put your own users in users.d/. -->
<clickhouse>
  <profiles>
    <default/>
    <launcher><max_sessions_for_user>1</max_sessions_for_user></launcher>
  </profiles>
  <users>
    <!-- The engine signs in as "default" and cannot give a password. It takes
         that user's only session before it listens, which keeps others out. -->
    <default>
      <password></password>
      <profile>launcher</profile>
      <grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants>
    </default>
    {{- range .Users}}
    <{{.Name}}>
      <password_sha256_hex>{{sha256 .Password}}</password_sha256_hex>
      <profile>default</profile>
      <grants>{{range .Grants}}<query>GRANT {{html .}}</query>{{else}}<query>GRANT USAGE ON *.*</query>{{end}}</grants>
    </{{.Name}}>
    {{- end}}
  </users>
</clickhouse>
{{end}}`))

func prepareEngineDir(config EngineConfig) error {
	// Without it the engine doesn't start the task that DROP ... SYNC waits for.
	if err := os.MkdirAll(filepath.Join(config.Dir, "data", "metadata"), 0o700); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(config.Dir, engineListeningFile)); err != nil {
		return err
	}
	owner := EngineUser{Name: EngineUserName, Password: config.Password, Grants: []string{"ALL ON *.* WITH GRANT OPTION"}}
	config.Users = append([]EngineUser{owner}, config.Users...)
	for _, name := range []string{engineConfigFile, engineUsersFile, engineListenFile} {
		var content bytes.Buffer
		if err := engineFiles.ExecuteTemplate(&content, name, config); err != nil {
			return err
		}
		if err := writePrivateFile(filepath.Join(config.Dir, name), content.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// keptPassword returns the password kept in dir, generating it the first time.
func keptPassword(dir string) (string, error) {
	path := filepath.Join(dir, enginePasswordFile)
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if password := strings.TrimSpace(string(content)); password != "" {
		return password, nil
	}
	password := rand.Text()
	return password, writePrivateFile(path, []byte(password+"\n"))
}
