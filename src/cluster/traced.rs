//! The layer through which every request to the API server passes, watches too, so that `-v` misses none.

use std::task::{Context, Poll};

use futures::future::BoxFuture;
use http::{Request, Response};
use tower::Service;

use crate::trace::Exchange;

pub struct Traced<S>(pub S);

impl<S, Sent, Received> Service<Request<Sent>> for Traced<S>
where
    S: Service<Request<Sent>, Response = Response<Received>>,
    S::Future: Send + 'static,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request<Sent>) -> Self::Future {
        let exchange = Exchange::start(|| {
            format!("{} {}", request.method(), request.uri().path_and_query().map_or("/", |path| path.as_str()))
        });
        let reply = self.0.call(request);
        Box::pin(async move { reply.await.inspect(|response| exchange.end(response.status().as_u16())) })
    }
}
