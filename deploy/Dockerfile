# From the repository's root: docker build -f deploy/Dockerfile -t klaxon:dev .
FROM --platform=$BUILDPLATFORM golang:1.26.2-alpine3.23 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -tags static -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /klaxon ./cmd/klaxon

# Alpine brings the CA certificates, and wget for health checks.
FROM alpine:3.23.4
COPY --from=build /klaxon /usr/local/bin/klaxon
USER 65532:65532
EXPOSE 8470
ENTRYPOINT ["klaxon"]
CMD ["run", "--listen", "0.0.0.0:8470"]
