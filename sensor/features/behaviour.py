"""The features that Weir adds to KDD's: what the 41 cannot see."""

from sensor.features.feature import Feature

SESSION = (
    Feature("login_attempts", "count", "Logins tried, in plain text or encrypted.", "tried to log in {} times"),
    Feature("login_failures", "count", "Logins seen or inferred to fail.", "failed to log in {} times"),
    Feature("login_success", "bool", "A login was seen or inferred to succeed.", "logged in"),
    Feature("root_signs", "count", "Root prompts and root's identity in a shell.", "a shell showed root {} times"),
    Feature("shell_commands", "count", "Lines that start with a shell command.", "carried {} shell commands"),
    Feature("request_unfinished", "bool", "An HTTP request is still incomplete.", "left its HTTP request unfinished"),
    Feature("requests", "count", "HTTP requests.", "made {} HTTP requests"),
)

BEHAVIOUR_FEATURES = SESSION
