import type { Area } from "./area.ts";

export const CLIENT = {
  title: "Reaching a server",
  codes: {
    invalid_url: {
      cause: "The server's URL is malformed, or has a part that is not allowed.",
      remedy: "Correct it as the message says.",
    },
    insecure_url: {
      cause: "The URL is plain HTTP to a host other than loopback, so the token is not sent.",
      remedy: "Put TLS in front of the server and use `https://`, or use an SSH tunnel.",
    },
    missing_token: {
      cause: "No token for the server was given.",
      remedy: "Set `TASUKU_RUNTIME_TOKEN` or `TASUKU_RUNTIME_TOKEN_FILE`.",
    },
    invalid_header: {
      cause: "A token or header holds a character that HTTP can't carry, such as a line break.",
      remedy: "Set it again without that character.",
    },
    server_too_old: {
      cause: "The server does not know a field that the run needs, such as `databases`. Nothing was run.",
      remedy: "Update the server, or its image, to the version of the command.",
    },
    unreachable: {
      cause: "The connection failed, timed out or closed early.",
      remedy: "Check the URL and that the server is running, and try again.",
    },
    untrusted_certificate: {
      cause: "The server's TLS certificate could not be verified.",
      remedy: "Correct the certificate, or trust its authority with `NODE_EXTRA_CA_CERTS`.",
    },
    redirected: {
      cause: "The server answered with a redirect. Credentials never follow one.",
      remedy: "Use the final URL.",
    },
    http_error: {
      cause: "An HTTP error came without a problem document, often from a proxy in front of the server.",
      remedy: "Check the URL, and the proxy's log.",
    },
    invalid_reply: {
      cause: "A reply does not follow the protocol, or passes a limit.",
      remedy: "Check that the URL leads to a tasuku-runtime server.",
    },
    upload_incomplete: {
      cause: "The server lost earlier parts of an upload, as after a restart.",
      remedy: "Try again.",
    },
    no_result: {
      cause: "A remote run ended with no result to bring into the sandbox.",
      remedy: "Read the run's output, and run it again.",
    },
    untrusted_result: {
      cause: "A remote run's result failed the checks that are made before it enters your repository.",
      remedy: "Read the reason in the message. Nothing of the result was applied.",
    },
    not_sent: {
      cause: "A remote run lacks something that a local sandbox has, such as the other files of a data folder.",
      remedy: "If the run needs it, make it with `--setup`, or run locally.",
    },
    changed_during_run: {
      cause: "A file or database was changed both here and by a remote turn. The sandbox has the turn's version.",
      remedy: "The change is in the checkpoint that the message names. Make it again, or rewind to it.",
    },
    conversation_not_resumed: {
      cause: "`--continue` found no conversation of this agent in the sandbox, or the server is too old to keep one.",
      remedy: "Put what the agent needs to know in the prompt.",
    },
    own_files_kept: {
      cause:
        "A remote run changed files that belong to the local sandbox, such as its dotenv files. Those changes were left out.",
      remedy: "Make them by hand if you want them.",
    },
  },
} satisfies Area;
