// Package schemas holds what klaxon's stages and its users agree on: the raw
// batch, the event, the alert, and the SQL that stores them.
package schemas
