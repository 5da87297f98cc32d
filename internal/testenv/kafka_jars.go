package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"klaxon/internal/local"
)

const kafkaVersion = "4.4.0"

// slf4j-simple makes the broker say why it failed to start.
const kafkaPOM = `<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>klaxon</groupId><artifactId>test-broker</artifactId><version>1</version><packaging>pom</packaging>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>` + kafkaVersion + `</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
`

// kafkaJars returns the folder of Kafka's jars in the user's cache, which Maven
// fills the first time. Several processes may call it at once.
func kafkaJars(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "klaxon", "kafka-"+kafkaVersion)
	jars := filepath.Join(dir, "jars")
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}
	if _, err := exec.LookPath("mvn"); err != nil {
		return "", fmt.Errorf("mvn is %w; install Maven to fetch Apache Kafka", ErrUnavailable)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := local.AwaitLock(ctx, filepath.Join(dir, "lock"), func() {
		fmt.Fprintln(os.Stderr, "Waiting for another process to fetch Apache Kafka")
	})
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}

	fmt.Fprintf(os.Stderr, "Fetching Apache Kafka %s once into %s\n", kafkaVersion, dir)
	staging := filepath.Join(dir, "staging")
	if err := os.RemoveAll(staging); err != nil { // left by a killed fetch
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(kafkaPOM), 0o644); err != nil {
		return "", err
	}
	maven := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory="+staging)
	maven.Dir = dir
	if home, err := os.UserHomeDir(); err == nil { // Java takes it from the user's account, not from HOME
		maven.Args = append(maven.Args, "-Duser.home="+home)
	}
	if output, err := maven.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetch Apache Kafka %s with Maven: %w\n%s", kafkaVersion, err, output)
	}
	return jars, os.Rename(staging, jars)
}
