package schemas

import (
	"embed"
	"strings"
)

// Database holds all of klaxon's tables and views.
const Database = "klaxon"

//go:embed migrations/*.sql
var migrationFiles embed.FS

// Migration is one numbered step of the schema. Its statements can be repeated
// safely, so workers that start together need no lock.
type Migration struct {
	Version    uint32
	Name       string
	Statements []string
}

// Migrations returns every migration, in order.
func Migrations() []Migration {
	files, _ := migrationFiles.ReadDir("migrations") // embedded, so it can't fail
	migrations := make([]Migration, len(files))
	for i, file := range files {
		content, _ := migrationFiles.ReadFile("migrations/" + file.Name())
		migrations[i] = Migration{Version: uint32(i + 1), Name: strings.TrimSuffix(file.Name(), ".sql")}
		for statement := range strings.SplitSeq(string(content), ";\n") {
			if statement = strings.TrimSpace(statement); statement != "" {
				migrations[i].Statements = append(migrations[i].Statements, statement)
			}
		}
	}
	return migrations
}
