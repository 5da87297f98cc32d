// Package deploy holds no code, only tests that run the files in this folder,
// and docker-compose.yml, as far as that is possible without containers.
package deploy
