"""Who may look.

With no token, only this machine may, and only under a loopback name: a page elsewhere could point its own name
at 127.0.0.1 and read the answers as its own. With a token, whoever shows it may.
"""

import hmac

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from stream_app.console.rendering import render_plain
from stream_app.console.settings import is_loopback

PROBES = ("/healthz", "/readyz", "/metrics")
"""They name nothing of the plant, and what calls them seldom has a token."""

_OPEN = (*PROBES, "/static/console.css", "/static/icon.svg")
_COOKIE_SECONDS = 400 * 24 * 3600  # the most that browsers allow: a wall display has nobody to sign it in
_NEEDS_TOKEN = "Without a token the console answers only at 127.0.0.1 or localhost. Set FOREWARN_WEB_TOKEN."


def guard(token: str) -> Middleware:
    # The cookie is derived from the token, and so is its name: cookies do not tell one port from another.
    cookie_name, cookie = f"forewarn-{_derived(token, 'name')[:8]}", _derived(token, "cookie")

    @web.middleware
    async def only_this_machine(request: web.Request, handler: Handler) -> web.StreamResponse:
        # The socket decides, not the settings: Faust's own --web-bind overrides those.
        local = is_loopback(request.get_extra_info("sockname", [""])[0])
        if _names_loopback(request) if local else request.path in PROBES:
            return await handler(request)
        return web.json_response({"error": _NEEDS_TOKEN}, status=403)

    @web.middleware
    async def only_with_token(request: web.Request, handler: Handler) -> web.StreamResponse:
        scheme, _, shown = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        has_token = scheme.lower() == "bearer" and _same(shown, token)
        if has_token or request.path in _OPEN:
            return await handler(request)
        if _same(request.cookies.get(cookie_name, ""), cookie):
            return await handler(request)
        challenge = {hdrs.WWW_AUTHENTICATE: "Bearer"}
        if request.path.startswith("/api"):
            return web.json_response({"error": "Send `Authorization: Bearer TOKEN`."}, status=401, headers=challenge)
        # The form posts to the page that was asked for, so the token is in no URL and the way back needs no telling.
        typed = (await request.post()).get("token")
        if not (isinstance(typed, str) and _same(typed.strip(), token)):
            page = render_plain("sign_in", refused=typed is not None)
            return web.Response(text=page, content_type="text/html", status=401, headers=challenge)
        is_unknown = isinstance(request.match_info.http_exception, web.HTTPNotFound)  # it might be //another.site
        response = web.Response(status=303, headers={hdrs.LOCATION: "/" if is_unknown else str(request.rel_url)})
        secure = request.secure or request.headers.get(hdrs.X_FORWARDED_PROTO) == "https"
        response.set_cookie(cookie_name, cookie, max_age=_COOKIE_SECONDS, httponly=True, samesite="Lax", secure=secure)
        return response

    return only_with_token if token else only_this_machine


def _names_loopback(request: web.Request) -> bool:
    """Browsers always name a host; some health checks do not."""
    try:
        return is_loopback(URL(f"http://{request.headers.get(hdrs.HOST, 'localhost')}").host or "")
    except ValueError:
        return False


def _derived(token: str, purpose: str) -> str:
    return hmac.new(token.encode(), purpose.encode(), "sha256").hexdigest()


def _same(shown: str, secret: str) -> bool:
    return shown.isascii() and hmac.compare_digest(shown, secret)
